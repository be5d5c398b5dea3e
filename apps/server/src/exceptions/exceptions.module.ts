import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { FleetModule } from '../platform/fleet/fleet.module.js';
import { PoliciesModule } from '../policies/policies.module.js';
import { ExceptionBook } from './exception-book.js';
import { ExceptionDecisions } from './exception-decisions.js';
import { ExceptionRequests } from './exception-requests.js';
import { ExceptionRepository } from './exception.repository.js';
import { ExceptionsController } from './exceptions.controller.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule, FleetModule, PoliciesModule],
  controllers: [ExceptionsController],
  providers: [ExceptionBook, ExceptionDecisions, ExceptionRepository, ExceptionRequests],
  exports: [ExceptionDecisions, ExceptionRepository],
})
export class ExceptionsModule {}
