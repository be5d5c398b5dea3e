import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../approvals/approvals.module.js';
import { AuditModule } from '../audit/audit.module.js';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { FleetModule } from '../platform/fleet/fleet.module.js';
import { KeysModule } from '../keys/keys.module.js';
import { MonitorRepository } from './revisions/monitor.repository.js';
import { Monitors } from './monitoring/monitors.js';
import { ProofsModule } from '../devices/proofs/proofs.module.js';
import { Canaries } from './rollouts/canaries.js';
import { RolloutRepository } from './revisions/rollout.repository.js';
import { Rollouts } from './rollouts/rollouts.js';
import { Assignments } from './revisions/assignments.js';
import { Drafter } from './publishing/drafter.js';
import { PoliciesController } from './policies.controller.js';
import { PolicyGate } from './publishing/policy-gate.js';
import { PolicyLibrary } from './policy-library.js';
import { PolicyRepository } from './revisions/policy.repository.js';
import { PolicyWriter } from './policy-writer.js';
import { Publisher } from './publishing/publisher.js';
import { RequiredFeatures } from './revisions/required-features.js';

@Module({
  imports: [ApprovalsModule, AuditModule, DeviceRecordsModule, FleetModule, KeysModule, ProofsModule],
  controllers: [PoliciesController],
  providers: [
    Assignments,
    Canaries,
    Drafter,
    MonitorRepository,
    Monitors,
    PolicyGate,
    PolicyLibrary,
    PolicyRepository,
    PolicyWriter,
    Publisher,
    RequiredFeatures,
    RolloutRepository,
    Rollouts,
  ],
  exports: [
    Assignments,
    Drafter,
    MonitorRepository,
    Monitors,
    PolicyGate,
    PolicyLibrary,
    PolicyRepository,
    RequiredFeatures,
    RolloutRepository,
    Rollouts,
  ],
})
export class PoliciesModule {}
