import { agentRoutes } from '@lockstep/protocol';
import type { KeyBundle } from '@lockstep/trust';
import { Controller } from '@nestjs/common';
import { Serves } from '../http/serves.js';
import { KeyRing } from './key-ring.js';

@Controller()
export class KeysController {
  constructor(private readonly keys: KeyRing) {}

  @Serves(agentRoutes.keys)
  bundle(): KeyBundle {
    return this.keys.current.bundle;
  }
}
