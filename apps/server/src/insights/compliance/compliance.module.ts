import { Module } from '@nestjs/common';
import { HistoryModule } from '../../devices/history/history.module.js';
import { PoliciesModule } from '../../policies/policies.module.js';
import { ProofsModule } from '../../devices/proofs/proofs.module.js';
import { RetentionModule } from '../../operations/retention/retention.module.js';
import { ComplianceController } from './compliance.controller.js';
import { Compliance } from './compliance.js';
import { ComplianceRepository } from './compliance.repository.js';

@Module({
  imports: [HistoryModule, PoliciesModule, ProofsModule, RetentionModule],
  controllers: [ComplianceController],
  providers: [Compliance, ComplianceRepository],
  exports: [Compliance, ComplianceRepository],
})
export class ComplianceModule {}
