import { Module } from '@nestjs/common';
import { AuditEventRow, AuditRepository } from './audit.repository.js';
import { AuditController } from './audit.controller.js';

export const AUDIT_ENTITIES = [AuditEventRow];

@Module({
  controllers: [AuditController],
  providers: [AuditRepository],
  exports: [AuditRepository],
})
export class AuditModule {}
