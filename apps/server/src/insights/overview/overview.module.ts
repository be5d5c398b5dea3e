import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../../approvals/approvals.module.js';
import { DeviceRecordsModule } from '../../devices/device-records.module.js';
import { ExceptionsModule } from '../../exceptions/exceptions.module.js';
import { FindingsModule } from '../../devices/findings/findings.module.js';
import { PoliciesModule } from '../../policies/policies.module.js';
import { FleetFigures } from './fleet-figures.js';
import { FleetSampleRepository } from './fleet-sample.repository.js';
import { FleetTrend } from './fleet-trend.js';
import { OverviewController } from './overview.controller.js';

@Module({
  imports: [ApprovalsModule, DeviceRecordsModule, ExceptionsModule, FindingsModule, PoliciesModule],
  controllers: [OverviewController],
  providers: [FleetFigures, FleetSampleRepository, FleetTrend],
})
export class OverviewModule {}
