import { policyRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../http/serves.js';
import { PolicyLibrary } from './policy-library.js';
import { Publisher } from './publisher.js';

export const PUBLICATION_BODY = { maxBytes: 16 * 1024 * 1024, anyText: true };

@Controller()
export class PoliciesController {
  constructor(
    private readonly publisher: Publisher,
    private readonly library: PolicyLibrary,
  ) {}

  @Serves(routes.publish, PUBLICATION_BODY)
  publish({ body, caller }: Call<typeof routes.publish>): Answer<typeof routes.publish> {
    return this.publisher.publish(body, caller);
  }

  @Serves(routes.list)
  list(): Answer<typeof routes.list> {
    return this.library.list();
  }

  @Serves(routes.show)
  show({ params, query }: Call<typeof routes.show>): Answer<typeof routes.show> {
    return this.library.show(params.name, query.revision);
  }

  @Serves(routes.history)
  history({ params }: Call<typeof routes.history>): Answer<typeof routes.history> {
    return this.library.history(params.name);
  }

  @Serves(routes.rollback)
  rollback({ params, body, caller }: Call<typeof routes.rollback>): Answer<typeof routes.rollback> {
    return this.publisher.rollback(params.name, body.revision, body.base, caller);
  }

  @Serves(routes.delete)
  async delete({ params: { name }, caller }: Call<typeof routes.delete>): Answer<typeof routes.delete> {
    return { name, deletedAt: (await this.publisher.delete(name, caller)).toISOString() };
  }
}
