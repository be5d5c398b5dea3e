import { serverRoutes, VERSION, type ResponseOf } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { KeyRing } from '../../keys/index.js';
import { Serves, type Call } from '../../platform/index.js';
import { csrfTokenOf } from './cookies.js';

@Controller()
export class SessionController {
  constructor(private readonly keys: KeyRing) {}

  @Serves(serverRoutes.session)
  session({ identity }: Call<typeof serverRoutes.session>): ResponseOf<typeof serverRoutes.session> {
    const { name, roles, token } = identity;
    return {
      name,
      roles,
      seenBy: token?.seenBy ?? [],
      expiresAt: token?.expiresAt?.toISOString() ?? null,
      csrfToken: token?.kind === 'browser' ? csrfTokenOf(token.hash) : null,
      version: VERSION,
      root: this.keys.current.root,
    };
  }
}
