import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { DeviceRecordsModule } from '../device-records.module.js';
import { ExtensionsModule } from '../extensions/extensions.module.js';
import { FindingsModule } from '../findings/findings.module.js';
import { HistoryModule } from '../history/history.module.js';
import { PoolsModule } from '../pools/pools.module.js';
import { ProofsModule } from '../proofs/proofs.module.js';
import { Clones } from './clones.js';
import { ReportStore } from './report-store.js';
import { ReportRepository } from './report.repository.js';
import { ReportsController } from './reports.controller.js';
import { Reports } from './reports.js';

@Module({
  imports: [
    AuditModule,
    DeviceRecordsModule,
    ExtensionsModule,
    FindingsModule,
    HistoryModule,
    PoolsModule,
    ProofsModule,
  ],
  controllers: [ReportsController],
  providers: [Clones, ReportRepository, Reports, ReportStore],
})
export class ReportsModule {}
