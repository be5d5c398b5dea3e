import { activityRoutes, downloadRoutes as routes } from '@lockstep/protocol';
import { activityText, evidenceText, periodOf } from '@lockstep/reporting';
import { Controller } from '@nestjs/common';
import { ActivityRepository } from '../../activity/index.js';
import { windowOf } from '../../devices/index.js';
import {
  ApiProblem,
  ServerConfig,
  Serves,
  type Answer,
  type Call,
  type RawReply,
} from '../../platform/index.js';
import { Evidence } from '../evidence/evidence.js';
import { Attachments } from './attachments.js';
import { AuditExports } from './audit-exports.js';
import { ComplianceReports } from './compliance-reports.js';

@Controller()
export class DownloadsController {
  constructor(
    private readonly config: ServerConfig,
    private readonly attachments: Attachments,
    private readonly reports: ComplianceReports,
    private readonly evidence: Evidence,
    private readonly audit: AuditExports,
    private readonly activity: ActivityRepository,
  ) {}

  @Serves(routes.summary)
  async summary({ query, request, onClose }: Call<typeof routes.summary>): Answer<typeof routes.summary> {
    const left = leaving(onClose);
    return this.reports.summary(await this.reports.open(query, this.address(request.headers.host)), left);
  }

  @Serves(routes.report)
  async report({ query, request }: Call<typeof routes.report>): Promise<RawReply> {
    const { format, rows } = query;
    const opening = await this.reports.open(query, this.address(request.headers.host));
    const text = this.reports.text(opening, format, rows);
    return this.attachments.of('lockstep-report', format === 'text' ? 'txt' : format, text);
  }

  @Serves(routes.evidence)
  bundle({ query }: Call<typeof routes.evidence>): RawReply {
    // Fixed once: every part's seal must name the same period.
    const period = periodOf(windowOf(query, Date.now()));
    const text = evidenceText((cursor) => this.evidence.part(period, query.label ?? [], cursor ?? null));
    return this.attachments.of('lockstep-evidence', 'jsonl', text);
  }

  @Serves(routes.audit)
  async auditExport({ query }: Call<typeof routes.audit>): Promise<RawReply> {
    return this.attachments.of('lockstep-audit', 'jsonl', await this.audit.text(query));
  }

  @Serves(activityRoutes.export)
  activityExport({ query }: Call<typeof activityRoutes.export>): RawReply {
    const text = activityText(query.after, ({ after, limit }) => this.activity.changes(query, after, limit));
    return this.attachments.of('lockstep-activity', 'jsonl', text);
  }

  @Serves(routes.chainCheck)
  chainCheck({ query, onClose }: Call<typeof routes.chainCheck>): Answer<typeof routes.chainCheck> {
    return this.audit.check(query.contains, leaving(onClose));
  }

  /** How a report names this server. */
  private address(host = this.config.host): string {
    const { publicUrl, tls, behindProxy } = this.config;
    return publicUrl || `${tls || behindProxy ? 'https' : 'http'}://${host}`;
  }
}

/** Ends long work whose caller has gone. */
function leaving(onClose: (listener: () => void) => void): AbortSignal {
  const left = new AbortController();
  onClose(() => left.abort(new ApiProblem('unavailable', 'The caller left.')));
  return left.signal;
}
