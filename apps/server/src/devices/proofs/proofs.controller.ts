import { proofRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/http/serves.js';
import { AttachedProofs } from '../../policies/publishing/proofs/attached-proofs.js';
import { ProofRequests } from './proof-requests.js';

@Controller()
export class ProofsController {
  constructor(
    private readonly requests: ProofRequests,
    private readonly attached: AttachedProofs,
  ) {}

  @Serves(routes.request)
  request({ params, caller }: Call<typeof routes.request>): Answer<typeof routes.request> {
    return this.requests.request(params.id, caller);
  }

  @Serves(routes.bundle)
  bundle({ params, query }: Call<typeof routes.bundle>): Answer<typeof routes.bundle> {
    return this.attached.bundle(params.name, query.revision, query.runtime);
  }
}
