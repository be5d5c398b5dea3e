import { Module } from '@nestjs/common';
import { ActivityModule } from '../activity/index.js';
import { ApprovalsModule } from '../approvals/index.js';
import { AuditModule } from '../audit/index.js';
import { IdentityModule } from '../identity/index.js';
import { KeysModule } from '../keys/index.js';
import { BackupsController } from './backup/backups.controller.js';
import { ClockWatch } from './clock/clock-watch.js';
import { KnownTimeRepository, KnownTimeRow } from './clock/known-time.repository.js';
import { HealthController, SettingsController } from './operations.controller.js';
import { RetentionRepository, RetentionRow } from './retention/retention.repository.js';
import { Retention } from './retention/retention.js';
import { Settings } from './settings.js';
import { WebhookCursorRepository } from './webhook/webhook-cursor.repository.js';
import { WebhookSender } from './webhook/webhook-sender.js';

export const OPERATIONS_ENTITIES = [KnownTimeRow, RetentionRow];

@Module({
  imports: [AuditModule, KeysModule, ApprovalsModule, IdentityModule, ActivityModule],
  controllers: [BackupsController, HealthController, SettingsController],
  providers: [
    ClockWatch,
    KnownTimeRepository,
    Retention,
    RetentionRepository,
    Settings,
    WebhookCursorRepository,
    WebhookSender,
  ],
  exports: [Retention, WebhookCursorRepository],
})
export class OperationsModule {}
