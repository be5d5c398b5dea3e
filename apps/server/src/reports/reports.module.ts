import { Module } from '@nestjs/common';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { ReportRepository } from './report.repository.js';
import { ReportsController } from './reports.controller.js';
import { Reports } from './reports.js';

@Module({
  imports: [DeviceRecordsModule],
  controllers: [ReportsController],
  providers: [ReportRepository, Reports],
})
export class ReportsModule {}
