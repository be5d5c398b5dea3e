// Activity: what devices' coding agents were refused, and the client sessions that they began.
export { ActivityStore } from './activity-store.js';
export { ACTIVITY_ENTITIES, ActivityModule } from './activity.module.js';
export { ActivityRepository } from './activity.repository.js';
export { ClientSessionRepository } from './client-session.repository.js';
export { ActivityDays, dateOf, dayOf } from './days.js';
