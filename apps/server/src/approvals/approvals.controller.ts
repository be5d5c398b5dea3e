import { approvalRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { readCursor, Serves, type Answer, type Call } from '../platform/index.js';
import { ApprovalDecisions } from './approval-decisions.js';

@Controller()
export class ApprovalsController {
  constructor(private readonly decisions: ApprovalDecisions) {}

  @Serves(routes.list)
  list({ query }: Call<typeof routes.list>): Answer<typeof routes.list> {
    return this.decisions.list(readCursor(query.cursor), query.limit, query.order, query.state);
  }

  @Serves(routes.show)
  show({ params }: Call<typeof routes.show>): Answer<typeof routes.show> {
    return this.decisions.show(params.id);
  }

  @Serves(routes.approve)
  approve({ params, body, identity }: Call<typeof routes.approve>): Answer<typeof routes.approve> {
    return this.decisions.decide(params.id, 'approved', identity, body.comment ?? null);
  }

  @Serves(routes.deny)
  deny({ params, body, identity }: Call<typeof routes.deny>): Answer<typeof routes.deny> {
    return this.decisions.decide(params.id, 'denied', identity, body.comment ?? null);
  }

  @Serves(routes.withdraw)
  withdraw({ params, body, identity }: Call<typeof routes.withdraw>): Answer<typeof routes.withdraw> {
    return this.decisions.decide(params.id, 'withdrawn', identity, body.comment ?? null);
  }
}
