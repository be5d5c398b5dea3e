import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../approvals/approvals.module.js';
import { AuditModule } from '../audit/audit.module.js';
import { FleetModule } from '../platform/fleet/fleet.module.js';
import { HistoryModule } from './history/history.module.js';
import { PoliciesModule } from '../policies/policies.module.js';
import { DeviceRecordsModule } from './device-records.module.js';
import { DeviceRegister } from './device-register.js';
import { DevicesController } from './devices.controller.js';
import { Devices } from './devices.js';
import { RegisterController } from './register.controller.js';

@Module({
  imports: [ApprovalsModule, AuditModule, DeviceRecordsModule, FleetModule, HistoryModule, PoliciesModule],
  controllers: [DevicesController, RegisterController],
  providers: [DeviceRegister, Devices],
})
export class DevicesModule {}
