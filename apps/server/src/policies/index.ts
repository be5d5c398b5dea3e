// Policies and their revisions, from a draft to a publish, a rollout or monitoring.
export { ExtensionTally, keep, StoppedTally, type Named } from './monitoring/affected-tally.js';
export { HOME, PROJECT, inSampleHome } from './monitoring/affected-tally.js';
export { MonitorResults } from './monitoring/monitor-results.js';
export { PUBLICATION_BODY } from './policies.controller.js';
export { POLICIES_ENTITIES, PoliciesModule } from './policies.module.js';
export { moveConcerns } from './publishing/device-moves.js';
export { Conflicts, stampOf } from './publishing/conflicts.js';
export { DraftDiffs } from './publishing/draft-diffs.js';
export { Drafter } from './publishing/drafter.js';
export { PolicyGate } from './publishing/policy-gate.js';
export {
  assign,
  matchedKeys,
  Assignments,
  isSameRevision,
  overlaid,
  refOf,
  type ActiveRevisions,
  type Assignment,
} from './revisions/assignments.js';
export { RevisionRow } from './revisions/policy.entity.js';
export { noSuchPolicy, PolicyRepository } from './revisions/policy.repository.js';
export { featuresLacking, requiredBy } from './revisions/required-features.js';
export { RolloutRepository } from './revisions/rollout.repository.js';
export { rolloutView } from './rollouts/rollout-view.js';
