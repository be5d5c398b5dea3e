import { auditRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../platform/index.js';
import { AuditSigner } from './audit-signer.js';

@Controller()
export class AuditRangeController {
  constructor(private readonly auditSigner: AuditSigner) {}

  @Serves(auditRoutes.range)
  range({ query }: Call<typeof auditRoutes.range>): Answer<typeof auditRoutes.range> {
    return this.auditSigner.range(query);
  }
}
