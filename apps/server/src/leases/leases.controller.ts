import { agentRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../http/serves.js';
import { LongPoll } from './long-poll.js';

@Controller()
export class LeasesController {
  constructor(private readonly polls: LongPoll) {}

  @Serves(agentRoutes.poll, { maxBytes: 16 * 1024 })
  async poll({ body, caller, onClose }: Call<typeof agentRoutes.poll>): Answer<typeof agentRoutes.poll> {
    return { offer: await this.polls.answer(caller, body, onClose) };
  }
}
