import { deviceRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { DeviceRegister } from './device-register.js';

@Controller()
export class RegisterController {
  constructor(private readonly register: DeviceRegister) {}

  @Serves(routes.set)
  set({ params, body, caller }: Call<typeof routes.set>): Answer<typeof routes.set> {
    return this.register.set(params.id, body, caller);
  }

  @Serves(routes.clearClone)
  clearClone({ params, caller }: Call<typeof routes.clearClone>): Answer<typeof routes.clearClone> {
    return this.register.clearClone(params.id, caller);
  }

  @Serves(routes.retire)
  retire({ params, body, caller }: Call<typeof routes.retire>): Answer<typeof routes.retire> {
    return this.register.retire(params.id, body.at === undefined ? undefined : new Date(body.at), caller);
  }
}
