import { complianceRoutes as routes } from '@lockstep/protocol';
import { figuresOf } from '@lockstep/reporting';
import { Controller } from '@nestjs/common';
import { readCursor, Serves, type Answer, type Call } from '../../platform/index.js';
import { Compliance } from './compliance.js';

@Controller()
export class ComplianceController {
  constructor(private readonly compliance: Compliance) {}

  @Serves(routes.scope)
  scope({ query }: Call<typeof routes.scope>): Answer<typeof routes.scope> {
    return this.compliance.scope(query);
  }

  @Serves(routes.devices)
  async devices({ query }: Call<typeof routes.devices>): Answer<typeof routes.devices> {
    return figuresOf(await this.compliance.recordsPage(readCursor(query.cursor), query.limit, query));
  }

  @Serves(routes.records)
  records({ query }: Call<typeof routes.records>): Answer<typeof routes.records> {
    return this.compliance.recordsPage(readCursor(query.cursor), query.limit, query);
  }

  @Serves(routes.revision)
  async revision({ query }: Call<typeof routes.revision>): Answer<typeof routes.revision> {
    return { facts: await this.compliance.revision(query) };
  }

  @Serves(routes.sessions)
  sessions({ query }: Call<typeof routes.sessions>): Answer<typeof routes.sessions> {
    return this.compliance.sessions(query);
  }

  @Serves(routes.roster)
  roster({ query }: Call<typeof routes.roster>): Answer<typeof routes.roster> {
    return this.compliance.roster(readCursor(query.cursor), query.limit);
  }
}
