import { monitorRoutes, suggestionRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { Suggestions } from './suggestions.js';
import { TrafficReplay } from './traffic-replay.js';

@Controller()
export class TrafficController {
  constructor(
    private readonly suggestions: Suggestions,
    private readonly replay: TrafficReplay,
  ) {}

  @Serves(routes.list)
  list({ params, query }: Call<typeof routes.list>): Answer<typeof routes.list> {
    return this.suggestions.list(params.name, query.limit);
  }

  @Serves(routes.entry)
  entry({ params, query }: Call<typeof routes.entry>): Answer<typeof routes.entry> {
    return this.suggestions.entry(params.name, query);
  }

  @Serves(monitorRoutes.traffic)
  ofMonitor({ params, query }: Call<typeof monitorRoutes.traffic>): Answer<typeof monitorRoutes.traffic> {
    return this.replay.ofMonitor(params.name, query.limit);
  }
}
