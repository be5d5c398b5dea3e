import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../../approvals/approvals.module.js';
import { AuditModule } from '../../audit/audit.module.js';
import { PersonRecordsModule } from '../../identity/people/person-records.module.js';
import { SettingsController } from './settings.controller.js';
import { Settings } from './settings.js';

@Module({
  imports: [ApprovalsModule, AuditModule, PersonRecordsModule],
  controllers: [SettingsController],
  providers: [Settings],
})
export class SettingsModule {}
