import { branchQuerySchema, forgeRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { Forges } from './forges.js';
import { MergeHints } from './merge-hints.js';

const { declareBranches, pullRequests, webhook } = forgeRoutes;
const noticeSchema = branchQuerySchema.omit({ head: true });

@Controller()
export class ForgesController {
  constructor(
    private readonly forges: Forges,
    private readonly hints: MergeHints,
  ) {}

  @Serves(declareBranches, { maxBytes: 4 * 1024 * 1024 })
  async declare({ caller, body }: Call<typeof declareBranches>): Answer<typeof declareBranches> {
    return { kept: await this.forges.declare(caller, body.branches) };
  }

  @Serves(pullRequests)
  lookUp({ caller, body }: Call<typeof pullRequests>): Answer<typeof pullRequests> {
    return this.forges.lookUp(caller, body);
  }

  /** `WebhookCheck` has verified the delivery, and put a notice in its place. */
  @Serves(webhook, { maxBytes: 2 * 1024 * 1024 })
  async hear({ body }: Call<typeof webhook>): Answer<typeof webhook> {
    const notice = noticeSchema.safeParse(body);
    return { woken: notice.success ? await this.hints.announce(notice.data) : 0 };
  }
}
