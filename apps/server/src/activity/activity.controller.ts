import { activityRoutes as routes } from '@lockstep/protocol';
import { MAX_BYTES } from '@lockstep/trust';
import { Controller } from '@nestjs/common';
import { AuditRepository } from '../audit/index.js';
import { offsetPage } from '../devices/index.js';
import { Database, Serves, type Answer, type Call } from '../platform/index.js';
import { ActivityRepository } from './activity.repository.js';
import { ClientSessionRepository } from './client-session.repository.js';
import { ActivityDays, dateOf } from './days.js';
import { ActivityUploads } from './uploads.js';

/** Room for the JSON around a batch. */
const ENVELOPE_BYTES = 1024;

@Controller()
export class ActivityController {
  constructor(
    private readonly database: Database,
    private readonly uploads: ActivityUploads,
    private readonly activity: ActivityRepository,
    private readonly clientSessions: ClientSessionRepository,
    private readonly days: ActivityDays,
    private readonly audit: AuditRepository,
  ) {}

  @Serves(routes.send, { maxBytes: MAX_BYTES.activity + ENVELOPE_BYTES, anyText: true })
  send({ body, caller }: Call<typeof routes.send>): Answer<typeof routes.send> {
    return this.uploads.receive(caller, body.batch);
  }

  @Serves(routes.list)
  async list({ query }: Call<typeof routes.list>): Answer<typeof routes.list> {
    const page = await offsetPage(query, (skip, take) => this.activity.list(query, skip, take));
    return {
      ...page,
      cutShort: await this.activity.cutShort(query),
      from: dateOf(this.days.first(query.since)),
      retentionDays: this.days.retention,
    };
  }

  @Serves(routes.trend)
  trend({ query }: Call<typeof routes.trend>): Answer<typeof routes.trend> {
    return this.activity.trend(query);
  }

  @Serves(routes.people)
  people({ query }: Call<typeof routes.people>): Answer<typeof routes.people> {
    return offsetPage(query, (skip, take) => this.activity.people(query, skip, take));
  }

  @Serves(routes.changes)
  changes({ query }: Call<typeof routes.changes>): Answer<typeof routes.changes> {
    return this.activity.changes(query, query.after, query.limit);
  }

  @Serves(routes.dismiss)
  dismiss({ body, caller }: Call<typeof routes.dismiss>): Answer<typeof routes.dismiss> {
    const action = body.dismissed ? 'activity.dismissed' : 'activity.restored';
    return this.database.transaction(async () => {
      if (await this.activity.setDismissed(body.target, body.dismissed))
        await this.audit.record({ actor: caller, action, subject: body.target, details: {} });
      return body;
    });
  }

  @Serves(routes.sessions)
  sessions({ query }: Call<typeof routes.sessions>): Answer<typeof routes.sessions> {
    return offsetPage(query, (skip, take) =>
      this.clientSessions.ofDevice(query.device, query.since, skip, take),
    );
  }
}
