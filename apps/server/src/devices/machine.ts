import type { Machine } from '@lockstep/trust';
import { storable } from '../http/request-parts.js';

export function storableMachine({ hostname, platform, agentVersion }: Machine): Machine {
  return { hostname: storable(hostname), platform, agentVersion: storable(agentVersion) };
}
