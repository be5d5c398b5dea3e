import { auditRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../platform/index.js';
import { Notary } from './notary.js';

@Controller()
export class NotaryController {
  constructor(private readonly notary: Notary) {}

  @Serves(auditRoutes.range)
  range({ query }: Call<typeof auditRoutes.range>): Answer<typeof auditRoutes.range> {
    return this.notary.range(query);
  }
}
