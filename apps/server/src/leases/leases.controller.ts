import { agentRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { MergeHints } from '../forges/merge-hints.js';
import { Serves, type Answer, type Call } from '../http/serves.js';
import { LongPoll } from './long-poll.js';

@Controller()
export class LeasesController {
  constructor(
    private readonly polls: LongPoll,
    private readonly hints: MergeHints,
  ) {}

  @Serves(agentRoutes.poll, { maxBytes: 16 * 1024 })
  async poll({ body, caller, onClose }: Call<typeof agentRoutes.poll>): Answer<typeof agentRoutes.poll> {
    const reply = await this.polls.answer(caller, body, onClose);
    return { ...reply, ...(!reply.offer && (await this.hints.take(caller))) };
  }
}
