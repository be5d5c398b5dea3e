import type { Machine } from '@lockstep/trust';
import { storable } from '../../platform/index.js';

/** A serial number that is left out does not erase the one that the device gave before. */
export function storableMachine({ hostname, platform, agentVersion, serial }: Machine): Machine {
  return {
    hostname: storable(hostname),
    platform,
    agentVersion: storable(agentVersion),
    ...(serial !== undefined && { serial: storable(serial) }),
  };
}
