import type { JsonObject } from '@lockstep/model';
import { policyJsonSchema } from '@lockstep/policy';
import { draftRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { explainHardening } from './check-draft.js';
import { Drafts, readyPolicies } from './drafts.js';

/** Room for the largest policy file, escaped as a JSON string. */
const DRAFT_BODY = { maxBytes: 4 * 1024 * 1024, anyText: true };

@Controller()
export class DraftsController {
  constructor(private readonly drafts: Drafts) {}

  @Serves(routes.check, DRAFT_BODY)
  check({ body }: Call<typeof routes.check>): Answer<typeof routes.check> {
    return this.drafts.check(body);
  }

  @Serves(routes.ask, { maxBytes: DRAFT_BODY.maxBytes })
  ask({ body }: Call<typeof routes.ask>): Answer<typeof routes.ask> {
    return this.drafts.ask(body);
  }

  @Serves(routes.schema)
  schema(): JsonObject {
    return policyJsonSchema();
  }

  @Serves(routes.ready)
  ready(): Answer<typeof routes.ready> {
    return readyPolicies();
  }

  @Serves(routes.hardening)
  async hardening({ params, query }: Call<typeof routes.hardening>): Answer<typeof routes.hardening> {
    return explainHardening(await this.drafts.contentOf({ ...params, ...query }));
  }
}
