import { serverRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { KeyRing } from '../keys/index.js';
import { Database, Serves, type Answer } from '../platform/index.js';

@Controller()
export class HealthController {
  constructor(
    private readonly database: Database,
    private readonly keys: KeyRing,
  ) {}

  @Serves(serverRoutes.health)
  async health(): Answer<typeof serverRoutes.health> {
    await this.database.ping();
    // A replica that cannot open the signing key fails every poll, so it must leave the load balancer.
    await this.keys.refresh();
    return { status: 'ok' };
  }
}
