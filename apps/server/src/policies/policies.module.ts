import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../approvals/index.js';
import { ArchiveModule } from '../archive/index.js';
import { AuditModule } from '../audit/index.js';
import { KeysModule } from '../keys/index.js';
import { DraftsController } from './drafts/drafts.controller.js';
import { Drafts } from './drafts/drafts.js';
import { PolicyStatuses } from './policy-statuses.js';
import { PoliciesController, PolicyStatusController } from './policies.controller.js';
import { MonitorResults } from './monitoring/monitor-results.js';
import { MonitoringController } from './monitoring/monitoring.controller.js';
import { Monitors } from './monitoring/monitors.js';
import { PolicyLibrary } from './policy-library.js';
import { PolicyWriter } from './policy-writer.js';
import { Conflicts } from './publishing/conflicts.js';
import { DraftDiffs } from './publishing/draft-diffs.js';
import { Drafter } from './publishing/drafter.js';
import { PolicyGate } from './publishing/policy-gate.js';
import { PolicySnapshots } from './publishing/policy-snapshots.js';
import { AttachedProofs } from './publishing/attached-proofs.js';
import { RevisionProofRepository, RevisionProofRow } from './publishing/revision-proof.repository.js';
import { Publisher } from './publishing/publisher.js';
import { Assignments } from './revisions/assignments.js';
import { AudienceRepository } from './revisions/audience.repository.js';
import { MonitorRepository, MonitorRow } from './revisions/monitor.repository.js';
import { PolicyTextRepository, PolicyTextRow } from './revisions/policy-text.repository.js';
import { PolicyRow, RevisionRow } from './revisions/policy.entity.js';
import { PolicyRepository } from './revisions/policy.repository.js';
import { RequiredFeatures } from './revisions/required-features.js';
import { RolloutDeviceRow, RolloutRepository, RolloutRow } from './revisions/rollout.repository.js';
import { RolloutsController } from './rollouts.controller.js';
import { Canaries } from './rollouts/canaries.js';
import { Deliveries } from './rollouts/deliveries.js';
import { Rollouts, RolloutTimer } from './rollouts/rollouts.js';

export const POLICIES_ENTITIES = [
  MonitorRow,
  PolicyRow,
  PolicyTextRow,
  RevisionProofRow,
  RevisionRow,
  RolloutDeviceRow,
  RolloutRow,
];

@Module({
  imports: [ArchiveModule, AuditModule, KeysModule, ApprovalsModule],
  controllers: [
    DraftsController,
    PolicyStatusController,
    MonitoringController,
    PoliciesController,
    RolloutsController,
  ],
  providers: [
    Assignments,
    AttachedProofs,
    AudienceRepository,
    Canaries,
    Conflicts,
    Deliveries,
    DraftDiffs,
    Drafter,
    Drafts,
    PolicyStatuses,
    MonitorRepository,
    MonitorResults,
    Monitors,
    RolloutTimer,
    PolicyGate,
    PolicyLibrary,
    PolicyRepository,
    PolicySnapshots,
    PolicyTextRepository,
    PolicyWriter,
    Publisher,
    RequiredFeatures,
    RevisionProofRepository,
    RolloutRepository,
    Rollouts,
  ],
  exports: [
    Assignments,
    Conflicts,
    DraftDiffs,
    Drafter,
    MonitorResults,
    PolicyGate,
    PolicyRepository,
    RolloutRepository,
  ],
})
export class PoliciesModule {}
