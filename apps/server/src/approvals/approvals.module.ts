import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { FleetModule } from '../platform/fleet/fleet.module.js';
import { PersonRecordsModule } from '../identity/people/person-records.module.js';
import { SettingRepository } from '../platform/settings/setting.repository.js';
import { ApprovalRepository } from './approval.repository.js';
import { ApprovalsController } from './approvals.controller.js';
import { Approvals } from './approvals.js';
import { Decisions } from './decisions.js';

@Module({
  imports: [AuditModule, FleetModule, PersonRecordsModule],
  controllers: [ApprovalsController],
  providers: [ApprovalRepository, Approvals, Decisions, SettingRepository],
  exports: [Approvals, Decisions, SettingRepository],
})
export class ApprovalsModule {}
