import { serverRoutes, VERSION, type ResponseOf } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Call } from '../http/serves.js';
import { KeyRing } from '../keys/key-ring.js';

@Controller()
export class SessionController {
  constructor(private readonly keys: KeyRing) {}

  @Serves(serverRoutes.session)
  session({ caller }: Call<typeof serverRoutes.session>): ResponseOf<typeof serverRoutes.session> {
    return { name: caller, version: VERSION, root: this.keys.current.root };
  }
}
