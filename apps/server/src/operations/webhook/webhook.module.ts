import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { WebhookCursorRepository } from './webhook-cursor.repository.js';
import { WebhookSender } from './webhook-sender.js';

@Module({
  imports: [AuditModule],
  providers: [WebhookCursorRepository, WebhookSender],
  exports: [WebhookCursorRepository],
})
export class WebhookModule {}
