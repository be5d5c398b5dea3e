import { Module } from '@nestjs/common';
import { DeviceRecordsModule } from '../../devices/device-records.module.js';
import { FindingsModule } from '../../devices/findings/findings.module.js';
import { FleetModule } from '../../platform/fleet/fleet.module.js';
import { PoliciesModule } from '../../policies/policies.module.js';
import { Planner } from './planner.js';
import { PlansController } from './plans.controller.js';

@Module({
  imports: [DeviceRecordsModule, FindingsModule, FleetModule, PoliciesModule],
  controllers: [PlansController],
  providers: [Planner],
})
export class PlansModule {}
