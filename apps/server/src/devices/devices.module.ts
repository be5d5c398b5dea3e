import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { FleetModule } from '../fleet/fleet.module.js';
import { HistoryModule } from '../history/history.module.js';
import { PoliciesModule } from '../policies/policies.module.js';
import { DeviceRecordsModule } from './device-records.module.js';
import { DevicesController } from './devices.controller.js';
import { Devices } from './devices.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule, FleetModule, HistoryModule, PoliciesModule],
  controllers: [DevicesController],
  providers: [Devices],
})
export class DevicesModule {}
