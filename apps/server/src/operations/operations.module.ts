import { Module } from '@nestjs/common';
import { ActivityModule } from '../activity/index.js';
import { ApprovalsModule } from '../approvals/index.js';
import { ArchiveModule } from '../archive/index.js';
import { AuditModule } from '../audit/index.js';
import { DevicesModule } from '../devices/index.js';
import { IdentityModule } from '../identity/index.js';
import { KeysModule } from '../keys/index.js';
import { CursorRepository } from './alerts/cursor.repository.js';
import { AlertsController, Destinations } from './alerts/destinations.js';
import { SilenceWatch, SilenceWatchRepository, SilenceWatchRow } from './alerts/silence-watch.js';
import { NoticeRepository, NoticeRow } from './alerts/slack/notice.repository.js';
import { Slack } from './alerts/slack/slack.js';
import { WaitingRequests } from './alerts/waiting-requests.js';
import { Webhook } from './alerts/webhook.js';
import { BackupsController } from './backup/backups.controller.js';
import { ClockWatch } from './clock/clock-watch.js';
import { KnownTimeRepository, KnownTimeRow } from './clock/known-time.repository.js';
import { HealthController, SettingsController } from './operations.controller.js';
import { RetentionRepository, RetentionRow } from './retention/retention.repository.js';
import { Retention } from './retention/retention.js';
import { Settings } from './settings.js';

export const OPERATIONS_ENTITIES = [KnownTimeRow, NoticeRow, RetentionRow, SilenceWatchRow];

@Module({
  imports: [
    ArchiveModule,
    AuditModule,
    KeysModule,
    ApprovalsModule,
    IdentityModule,
    DevicesModule,
    ActivityModule,
  ],
  controllers: [AlertsController, BackupsController, HealthController, SettingsController],
  providers: [
    ClockWatch,
    CursorRepository,
    Destinations,
    KnownTimeRepository,
    NoticeRepository,
    Retention,
    RetentionRepository,
    Settings,
    SilenceWatch,
    SilenceWatchRepository,
    Slack,
    WaitingRequests,
    Webhook,
  ],
  exports: [Destinations, Retention],
})
export class OperationsModule {}
