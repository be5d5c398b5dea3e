import { complianceRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { Evidence } from './evidence.js';

@Controller()
export class EvidenceController {
  constructor(private readonly evidence: Evidence) {}

  @Serves(routes.evidence)
  part({ query }: Call<typeof routes.evidence>): Answer<typeof routes.evidence> {
    return this.evidence.part(query, query.label ?? [], query.cursor ?? null);
  }
}
