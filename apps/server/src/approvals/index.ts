// The two-person rule: changes that wait for a second person.
export { ApprovalDecisions } from './approval-decisions.js';
export { APPROVALS_ENTITIES, ApprovalsModule } from './approvals.module.js';
export { Approvals } from './approvals.js';
export {
  AwaitingApproval,
  LateReply,
  withSecret,
  type Assessment,
  type Snapshot,
  type Submit,
} from './change.js';
export { closeWaiting } from './held-changes.js';
