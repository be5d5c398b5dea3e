import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { DeviceRecordsModule } from '../device-records.module.js';
import { FleetModule } from '../../platform/fleet/fleet.module.js';
import { SettingRepository } from '../../platform/settings/setting.repository.js';
import { AttachedProofs } from '../../policies/publishing/proofs/attached-proofs.js';
import { DeviceProofRepository } from './device-proof.repository.js';
import { ProofRequests } from './proof-requests.js';
import { ProofsController } from './proofs.controller.js';
import { RevisionProofRepository } from '../../policies/publishing/proofs/revision-proof.repository.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule, FleetModule],
  controllers: [ProofsController],
  providers: [
    AttachedProofs,
    DeviceProofRepository,
    ProofRequests,
    RevisionProofRepository,
    SettingRepository,
  ],
  exports: [AttachedProofs, DeviceProofRepository],
})
export class ProofsModule {}
