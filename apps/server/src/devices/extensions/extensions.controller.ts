import { extensionRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { pageFrom, readCursor, Serves, type Answer, type Call } from '../../platform/index.js';
import { ExtensionRepository } from './extension.repository.js';

@Controller()
export class ExtensionsController {
  constructor(private readonly extensions: ExtensionRepository) {}

  @Serves(routes.list)
  async list({ query }: Call<typeof routes.list>): Answer<typeof routes.list> {
    const [skip, { limit }] = [readCursor(query.cursor), query];
    const found = await this.extensions.commonest(query, skip, limit + 1);
    const { rows, next } = pageFrom(found, limit, () => skip + limit);
    return { items: rows, next, coverage: await this.extensions.coverage(query) };
  }

  @Serves(routes.holders)
  async holders({ query }: Call<typeof routes.holders>): Answer<typeof routes.holders> {
    const [skip, { limit }] = [readCursor(query.cursor), query];
    const found = await this.extensions.holders(query, skip, limit + 1);
    const { rows, next } = pageFrom(found, limit, () => skip + limit);
    return { items: rows, next };
  }
}
