import { agentRoutes, enrollmentRoutes as routes } from '@lockstep/protocol';
import { MAX_BYTES } from '@lockstep/trust';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../http/serves.js';
import { Admissions } from './admissions.js';
import { EnrollmentTokens } from './enrollment-tokens.js';
import { PublicAddress } from './public-address.js';

const PROOF_BODY = { maxBytes: 2 * MAX_BYTES.deviceProof };

@Controller()
export class EnrollmentController {
  constructor(
    private readonly tokens: EnrollmentTokens,
    private readonly admissions: Admissions,
    private readonly address: PublicAddress,
  ) {}

  @Serves(routes.create)
  async create({ body, caller }: Call<typeof routes.create>): Answer<typeof routes.create> {
    return { ...(await this.tokens.create(body, caller)), serverUrl: this.address.url() };
  }

  @Serves(routes.list)
  list(): Answer<typeof routes.list> {
    return this.tokens.list();
  }

  @Serves(routes.revoke)
  revoke({ params, caller }: Call<typeof routes.revoke>): Answer<typeof routes.revoke> {
    return this.tokens.revoke(params.id, caller);
  }

  @Serves(agentRoutes.enroll, PROOF_BODY)
  async enroll({ body }: Call<typeof agentRoutes.enroll>): Answer<typeof agentRoutes.enroll> {
    return { device: await this.admissions.enroll(body.token, body.proof) };
  }

  @Serves(agentRoutes.renewCredential, PROOF_BODY)
  async renew({
    body,
  }: Call<typeof agentRoutes.renewCredential>): Answer<typeof agentRoutes.renewCredential> {
    return { device: await this.admissions.renew(body.proof) };
  }
}
