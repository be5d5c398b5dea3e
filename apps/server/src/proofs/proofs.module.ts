import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { FleetModule } from '../fleet/fleet.module.js';
import { DeviceProofRepository } from './device-proof.repository.js';
import { ProofRequests } from './proof-requests.js';
import { ProofsController } from './proofs.controller.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule, FleetModule],
  controllers: [ProofsController],
  providers: [DeviceProofRepository, ProofRequests],
  exports: [DeviceProofRepository],
})
export class ProofsModule {}
