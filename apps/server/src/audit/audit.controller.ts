import { serverRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { pageFrom, readCursor } from '../http/request-parts.js';
import { Serves, type Answer, type Call } from '../http/serves.js';
import { AuditRepository } from './audit.repository.js';

@Controller()
export class AuditController {
  constructor(private readonly audit: AuditRepository) {}

  @Serves(serverRoutes.audit)
  async list({ query }: Call<typeof serverRoutes.audit>): Answer<typeof serverRoutes.audit> {
    const events = await this.audit.after(readCursor(query.cursor), query.limit + 1);
    const { rows, next } = pageFrom(events, query.limit, ({ id }) => id);
    return { items: rows, next };
  }
}
