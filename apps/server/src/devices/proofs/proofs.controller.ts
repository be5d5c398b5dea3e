import { proofRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { ProofRequests } from './proof-requests.js';

@Controller()
export class ProofsController {
  constructor(private readonly requests: ProofRequests) {}

  @Serves(routes.request)
  request({ params, caller }: Call<typeof routes.request>): Answer<typeof routes.request> {
    return this.requests.request(params.id, caller);
  }
}
