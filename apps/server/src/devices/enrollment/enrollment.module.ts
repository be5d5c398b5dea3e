import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../../approvals/approvals.module.js';
import { AuditModule } from '../../audit/audit.module.js';
import { DeviceRecordsModule } from '../device-records.module.js';
import { KeysModule } from '../../keys/keys.module.js';
import { Admissions } from './admissions.js';
import { EnrollmentTokens } from './enrollment-tokens.js';
import { EnrollmentController } from './enrollment.controller.js';
import { EnrollmentRepository } from './enrollment.repository.js';
import { PublicAddress } from '../../platform/http/public-address.js';

@Module({
  imports: [ApprovalsModule, AuditModule, DeviceRecordsModule, KeysModule],
  controllers: [EnrollmentController],
  providers: [Admissions, EnrollmentRepository, EnrollmentTokens, PublicAddress],
})
export class EnrollmentModule {}
