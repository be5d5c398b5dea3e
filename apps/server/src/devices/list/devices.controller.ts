import { deviceRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { readCursor, Serves, type Answer, type Call, type Outcome } from '../../platform/index.js';
import { DeviceRegister } from './device-register.js';
import { Devices } from './devices.js';

@Controller()
export class DevicesController {
  constructor(private readonly devices: Devices) {}

  @Serves(routes.list)
  list({ query }: Call<typeof routes.list>): Answer<typeof routes.list> {
    return this.devices.list(query);
  }

  @Serves(routes.show)
  show({ params }: Call<typeof routes.show>): Answer<typeof routes.show> {
    return this.devices.show(params.id);
  }

  @Serves(routes.history)
  history({ params, query }: Call<typeof routes.history>): Answer<typeof routes.history> {
    return this.devices.history(params.id, readCursor(query.cursor), query.limit);
  }

  @Serves(routes.label)
  label({ params, body, identity }: Call<typeof routes.label>): Outcome<typeof routes.label> {
    return this.devices.label({ ...params, ...body }, identity);
  }

  @Serves(routes.revoke)
  revoke({ params, caller }: Call<typeof routes.revoke>): Answer<typeof routes.revoke> {
    return this.devices.revoke(params.id, caller);
  }
}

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
