// The two-person rule: changes that wait for a second person.
export { APPROVALS_ENTITIES, ApprovalsModule } from './approvals.module.js';
export { Approvals } from './approvals.js';
export { Held, withSecret, type Assessment, type Submit } from './change.js';
export { Decisions } from './decisions.js';
