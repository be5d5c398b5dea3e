import { poolRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { Pools } from './pools.js';

@Controller()
export class PoolsController {
  constructor(private readonly pools: Pools) {}

  @Serves(routes.list)
  list({ query }: Call<typeof routes.list>): Answer<typeof routes.list> {
    return this.pools.list(query);
  }
}
