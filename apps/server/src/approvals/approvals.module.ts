import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/index.js';
import { ApprovalRow } from './approval.entity.js';
import { ApprovalRepository } from './approval.repository.js';
import { ApprovalsController } from './approvals.controller.js';
import { Approvals } from './approvals.js';
import { Decisions } from './decisions.js';

export const APPROVALS_ENTITIES = [ApprovalRow];

@Module({
  imports: [AuditModule],
  controllers: [ApprovalsController],
  providers: [ApprovalRepository, Approvals, Decisions],
  exports: [Approvals, Decisions],
})
export class ApprovalsModule {}
