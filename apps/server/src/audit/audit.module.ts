import { Module } from '@nestjs/common';
import { AuditEventRow } from './audit-event.entity.js';
import { AuditController } from './audit.controller.js';
import { AuditRepository } from './audit.repository.js';

export const AUDIT_ENTITIES = [AuditEventRow];

@Module({
  controllers: [AuditController],
  providers: [AuditRepository],
  exports: [AuditRepository],
})
export class AuditModule {}
