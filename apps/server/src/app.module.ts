import { Module, type DynamicModule } from '@nestjs/common';
import { AccessModule } from './identity/access/access.module.js';
import { ApprovalsModule } from './approvals/approvals.module.js';
import { AuditModule } from './audit/audit.module.js';
import { BackupsModule } from './operations/backup/backups.module.js';
import { ComplianceModule } from './insights/compliance/compliance.module.js';
import { NotaryModule } from './audit/notary.module.js';
import { ServerConfig } from './platform/config/server-config.js';
import { Database } from './platform/database/database.js';
import { DevicesModule } from './devices/devices.module.js';
import { DraftsModule } from './policies/drafts/drafts.module.js';
import { DownloadsModule } from './insights/downloads/downloads.module.js';
import { EnrollmentModule } from './devices/enrollment/enrollment.module.js';
import { EvidenceModule } from './insights/evidence/evidence.module.js';
import { ExceptionsModule } from './exceptions/exceptions.module.js';
import { ExtensionsModule } from './devices/extensions/extensions.module.js';
import { FindingsModule } from './devices/findings/findings.module.js';
import { ForgesModule } from './exceptions/forges/forges.module.js';
import { HealthController } from './operations/health.controller.js';
import { HttpModule } from './platform/http/http.module.js';
import { KeysModule } from './keys/keys.module.js';
import { LeasesModule } from './leases/leases.module.js';
import { Log } from './platform/log.js';
import { MonitoringModule } from './policies/monitoring/monitoring.module.js';
import { LineupModule } from './policies/lineup/lineup.module.js';
import { MetricsModule } from './insights/metrics/metrics.module.js';
import { OverviewModule } from './insights/overview/overview.module.js';
import { PeopleModule } from './identity/people/people.module.js';
import { PlansModule } from './insights/plans/plans.module.js';
import { PoliciesModule } from './policies/policies.module.js';
import { ProofsModule } from './devices/proofs/proofs.module.js';
import { ReportsModule } from './devices/reports/reports.module.js';
import { RolloutsModule } from './policies/rollouts/rollouts.module.js';
import { WebhookModule } from './operations/webhook/webhook.module.js';
import { SettingsModule } from './operations/settings/settings.module.js';
import { SignInModule } from './identity/sign-in/sign-in.module.js';

@Module({
  imports: [
    AccessModule,
    ApprovalsModule,
    AuditModule,
    BackupsModule,
    ComplianceModule,
    DevicesModule,
    DraftsModule,
    DownloadsModule,
    EnrollmentModule,
    EvidenceModule,
    ExceptionsModule,
    ExtensionsModule,
    FindingsModule,
    ForgesModule,
    HttpModule,
    KeysModule,
    LeasesModule,
    LineupModule,
    MonitoringModule,
    MetricsModule,
    NotaryModule,
    OverviewModule,
    PeopleModule,
    PlansModule,
    PoliciesModule,
    ProofsModule,
    ReportsModule,
    RolloutsModule,
    WebhookModule,
    SettingsModule,
    SignInModule,
  ],
  controllers: [HealthController],
})
export class AppModule {
  /** Every feature may ask for the configuration, the log and the database. */
  static on(config: ServerConfig, log: Log, database: Database): DynamicModule {
    return {
      module: AppModule,
      global: true,
      providers: [
        { provide: ServerConfig, useValue: config },
        { provide: Log, useValue: log },
        { provide: Database, useValue: database },
      ],
      exports: [ServerConfig, Log, Database],
    };
  }
}
