import { policyStatusRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../platform/index.js';
import { PolicyStatuses } from './policy-statuses.js';

@Controller()
export class PolicyStatusController {
  constructor(private readonly reader: PolicyStatuses) {}

  @Serves(routes.list)
  list(): Answer<typeof routes.list> {
    return this.reader.list();
  }

  @Serves(routes.compare)
  compare({ params, query }: Call<typeof routes.compare>): Answer<typeof routes.compare> {
    return this.reader.compare(params.name, query.from, query.to);
  }
}
