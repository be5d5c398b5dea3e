import { agentRoutes, offlineRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call, type Outcome } from '../platform/index.js';
import { LeaseExports } from './lease-exports.js';
import { LongPoll } from './long-poll.js';
import { pollReply } from './poll-reply.js';

@Controller()
export class LeasesController {
  constructor(
    private readonly polls: LongPoll,
    private readonly exported: LeaseExports,
  ) {}

  @Serves(offlineRoutes.export)
  export({ params, body, caller }: Call<typeof offlineRoutes.export>): Answer<typeof offlineRoutes.export> {
    return this.exported.export(params.id, body.lifetimeSeconds, caller);
  }

  @Serves(agentRoutes.poll, { maxBytes: 16 * 1024 })
  poll({ body, caller, onClose }: Call<typeof agentRoutes.poll>): Outcome<typeof agentRoutes.poll> {
    return this.polls.answer(caller, body, onClose).then(pollReply);
  }
}
