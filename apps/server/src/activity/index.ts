// Activity: what devices' coding agents were refused, and the client sessions that they began.
export { ActivityCache } from './activity-cache.js';
export { ActivityStore } from './activity-store.js';
export { ACTIVITY_ENTITIES, ActivityModule } from './activity.module.js';
export { ActivityRepository, isoTime } from './activity.repository.js';
export { ActivityDays, DAY_MS, dateOf, dayOf } from './days.js';
export { Totals, type PackedRows } from './packed-rows.js';
