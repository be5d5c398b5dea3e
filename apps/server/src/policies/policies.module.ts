import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { FleetModule } from '../fleet/fleet.module.js';
import { KeysModule } from '../keys/keys.module.js';
import { Drafter } from './drafter.js';
import { PoliciesController } from './policies.controller.js';
import { PolicyLibrary } from './policy-library.js';
import { PolicyRepository } from './policy.repository.js';
import { Publisher } from './publisher.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule, FleetModule, KeysModule],
  controllers: [PoliciesController],
  providers: [Drafter, PolicyLibrary, PolicyRepository, Publisher],
  exports: [Drafter, PolicyRepository],
})
export class PoliciesModule {}
