import { serverRoutes, settingRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { KeyRing } from '../keys/index.js';
import { Database, Serves, type Answer, type Call, type Outcome } from '../platform/index.js';
import { Settings } from './settings.js';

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

@Controller()
export class SettingsController {
  constructor(private readonly settings: Settings) {}

  @Serves(routes.list)
  list(): Answer<typeof routes.list> {
    return this.settings.list();
  }

  @Serves(routes.set)
  set({ params, body, identity }: Call<typeof routes.set>): Outcome<typeof routes.set> {
    return this.settings.set(params.name, body.value, identity);
  }
}
