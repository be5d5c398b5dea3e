import { Module } from '@nestjs/common';
import { DeviceRecordsModule } from '../../devices/device-records.module.js';
import { PoliciesModule } from '../policies.module.js';
import { RolloutsModule } from '../rollouts/rollouts.module.js';
import { MonitorResults } from './monitor-results.js';
import { MonitoringController } from './monitoring.controller.js';

@Module({
  imports: [DeviceRecordsModule, PoliciesModule, RolloutsModule],
  controllers: [MonitoringController],
  providers: [MonitorResults],
})
export class MonitoringModule {}
