import { planRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { PUBLICATION_BODY } from '../../policies/index.js';
import { Planner } from './planner.js';

@Controller()
export class PlansController {
  constructor(private readonly planner: Planner) {}

  @Serves(routes.plan, PUBLICATION_BODY)
  plan({ body, caller }: Call<typeof routes.plan>): Answer<typeof routes.plan> {
    return this.planner.plan(body, caller);
  }
}
