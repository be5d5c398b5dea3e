import { setFlagsFromString } from 'node:v8';
import { Module } from '@nestjs/common';
import { HistoryModule } from '../history/history.module.js';
import { PoliciesModule } from '../policies/policies.module.js';
import { ProofsModule } from '../proofs/proofs.module.js';
import { RetentionModule } from '../retention/retention.module.js';
import { ComplianceController } from './compliance.controller.js';
import { Compliance } from './compliance.js';
import { ComplianceRepository } from './compliance.repository.js';

@Module({
  imports: [HistoryModule, PoliciesModule, ProofsModule, RetentionModule],
  controllers: [ComplianceController],
  providers: [Compliance, ComplianceRepository],
  exports: [ComplianceRepository],
})
export class ComplianceModule {
  /** A report over a large fleet makes much garbage, and V8 would let the whole process's heap quadruple for it. */
  onModuleInit(): void {
    setFlagsFromString('--heap-growing-percent=50');
  }
}
