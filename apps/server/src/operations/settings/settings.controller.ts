import { settingRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call, type Outcome } from '../../platform/index.js';
import { Settings } from './settings.js';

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
