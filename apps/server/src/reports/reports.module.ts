import { Module } from '@nestjs/common';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { FindingsModule } from '../findings/findings.module.js';
import { HistoryModule } from '../history/history.module.js';
import { ProofsModule } from '../proofs/proofs.module.js';
import { ReportRepository } from './report.repository.js';
import { ReportsController } from './reports.controller.js';
import { Reports } from './reports.js';

@Module({
  imports: [DeviceRecordsModule, FindingsModule, HistoryModule, ProofsModule],
  controllers: [ReportsController],
  providers: [ReportRepository, Reports],
})
export class ReportsModule {}
