import { serverRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Database } from '../database/database.js';
import { Serves, type Answer } from '../http/serves.js';

@Controller()
export class HealthController {
  constructor(private readonly database: Database) {}

  @Serves(serverRoutes.health)
  async health(): Answer<typeof serverRoutes.health> {
    await this.database.ping();
    return { status: 'ok' };
  }
}
