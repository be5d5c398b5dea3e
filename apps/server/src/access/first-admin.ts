import { newSecret, sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../audit/audit.repository.js';
import { ServerConfig } from '../config/server-config.js';
import { Database } from '../database/database.js';
import { Log } from '../logging/log.js';
import { AdminTokenRepository } from './admin-token.repository.js';

const NAME = 'admin';

/** LOCKSTEP_ADMIN_TOKEN replaces the stored token. With neither, one is generated and shown once. */
@Injectable()
export class FirstAdmin {
  constructor(
    private readonly config: ServerConfig,
    private readonly database: Database,
    private readonly tokens: AdminTokenRepository,
    private readonly audit: AuditRepository,
    private readonly log: Log,
  ) {}

  /** Runs after the keys are opened, so that a server with the wrong master key changes nothing. */
  async onApplicationBootstrap(): Promise<void> {
    const given = this.config.adminToken;
    const token = given ?? `lsa1.${newSecret()}`;
    const stored = await this.database.transaction(async () => {
      await this.database.lock('setup');
      const existing = await this.tokens.find({ name: NAME });
      if (existing && (!given || existing.hash === sha256Hex(given))) return false;
      await this.tokens.put(NAME, sha256Hex(token));
      await this.audit.record({
        actor: SYSTEM,
        action: existing ? 'admin-token.replaced' : 'admin-token.created',
        subject: NAME,
        details: { origin: given ? 'environment' : 'generated' },
      });
      return true;
    });
    if (stored && !given)
      this.log.always({ adminToken: token }, 'generated the admin token; it is shown only this once');
  }
}
