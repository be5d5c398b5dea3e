import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { NotaryModule } from '../../audit/notary.module.js';
import { ComplianceModule } from '../compliance/compliance.module.js';
import { EvidenceModule } from '../evidence/evidence.module.js';
import { ExceptionsModule } from '../../exceptions/exceptions.module.js';
import { PoolsModule } from '../../devices/pools/pools.module.js';
import { Attachments } from './attachments.js';
import { AuditExports } from './audit-exports.js';
import { ComplianceReports } from './compliance-reports.js';
import { DownloadsController } from './downloads.controller.js';

@Module({
  imports: [AuditModule, ComplianceModule, EvidenceModule, ExceptionsModule, NotaryModule, PoolsModule],
  controllers: [DownloadsController],
  providers: [Attachments, AuditExports, ComplianceReports],
})
export class DownloadsModule {}
