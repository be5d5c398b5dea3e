import { Module } from '@nestjs/common';
import { ActivityModule } from '../activity/index.js';
import { ApprovalsModule } from '../approvals/index.js';
import { ArchiveModule } from '../archive/index.js';
import { AuditModule } from '../audit/index.js';
import { DevicesModule } from '../devices/index.js';
import { ExceptionsModule } from '../exceptions/index.js';
import { KeysModule } from '../keys/index.js';
import { OperationsModule } from '../operations/index.js';
import { PoliciesModule } from '../policies/index.js';
import { CommandExceptions } from './compliance/command-exceptions.js';
import { ComplianceController } from './compliance/compliance.controller.js';
import { Compliance } from './compliance/compliance.js';
import { ComplianceRepository, PastLabelsRow } from './compliance/compliance.repository.js';
import { Attachments } from './downloads/attachments.js';
import { AuditExports } from './downloads/audit-exports.js';
import { ComplianceReports } from './downloads/compliance-reports.js';
import { DownloadsController } from './downloads/downloads.controller.js';
import { Evidence, EvidenceController } from './evidence/evidence.js';
import { EvidenceRepository } from './evidence/evidence.repository.js';
import { Metrics, MetricsController } from './metrics/metrics.js';
import { FleetFigures } from './overview/fleet-figures.js';
import { FleetSampleRepository, FleetSampleRow } from './overview/fleet-sample.repository.js';
import { FleetTrend } from './overview/fleet-trend.js';
import { OverviewController } from './overview/overview.controller.js';
import { PlanRepository } from './plans/plan.repository.js';
import { Planner } from './plans/planner.js';
import { PlansController } from './plans/plans.controller.js';
import { RecordedTraffic } from './traffic/recorded-traffic.js';
import { Suggestions } from './traffic/suggestions.js';
import { TrafficReplay } from './traffic/traffic-replay.js';
import { TrafficController } from './traffic/traffic.controller.js';
import { TrafficRepository } from './traffic/traffic.repository.js';

export const INSIGHTS_ENTITIES = [FleetSampleRow, PastLabelsRow];

@Module({
  imports: [
    ArchiveModule,
    AuditModule,
    KeysModule,
    ApprovalsModule,
    PoliciesModule,
    DevicesModule,
    ExceptionsModule,
    ActivityModule,
    OperationsModule,
  ],
  controllers: [
    ComplianceController,
    DownloadsController,
    EvidenceController,
    MetricsController,
    OverviewController,
    PlansController,
    TrafficController,
  ],
  providers: [
    Attachments,
    AuditExports,
    CommandExceptions,
    Compliance,
    ComplianceReports,
    ComplianceRepository,
    Evidence,
    EvidenceRepository,
    FleetFigures,
    FleetSampleRepository,
    FleetTrend,
    Metrics,
    Planner,
    PlanRepository,
    RecordedTraffic,
    Suggestions,
    TrafficReplay,
    TrafficRepository,
  ],
})
export class InsightsModule {}
