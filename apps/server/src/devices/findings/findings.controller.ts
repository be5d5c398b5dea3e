import { findingRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { pageFrom, readCursor, Serves, type Answer, type Call } from '../../platform/index.js';
import { FindingRepository } from './finding.repository.js';

@Controller()
export class FindingsController {
  constructor(private readonly findings: FindingRepository) {}

  @Serves(routes.commonest)
  async commonest({ query }: Call<typeof routes.commonest>): Answer<typeof routes.commonest> {
    const [skip, { limit }] = [readCursor(query.cursor), query];
    const found = await this.findings.commonest(query, skip, limit + 1);
    const { rows, next } = pageFrom(found, limit, () => skip + limit);
    return { items: rows, next };
  }
}
