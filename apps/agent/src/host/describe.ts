import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { VERSION } from '@lockstep/protocol';
import type { Machine } from '@lockstep/trust';
import { currentPlatform } from './platform.js';
import type { Root } from './root.js';
import { serialOf } from './serial.js';

export function describeMachine(root: Root): Machine {
  const name = hostnameUnder(root) || hostname() || 'unnamed';
  const serial = serialOf(root);
  return {
    hostname: name.slice(0, 255),
    platform: currentPlatform(),
    agentVersion: VERSION,
    ...(serial !== null && { serial }),
  };
}

function hostnameUnder(root: Root): string | undefined {
  if (root.folder === null) return undefined;
  try {
    return readFileSync(root.host('/etc/hostname'), 'utf8').split('\n')[0]?.trim();
  } catch {
    return undefined;
  }
}
