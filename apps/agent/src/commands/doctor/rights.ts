import { readdirSync } from 'node:fs';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';

export const AS_ROOT =
  process.platform === 'win32' ? 'Run this as an administrator.' : 'Run as root: sudo lockstep-agent doctor';

/** On Windows every caller passes for root, and only the folder's access list tells them apart. */
export function seesPrivateState(root: Root): boolean {
  try {
    readdirSync(root.host(LAYOUT.privateFolder));
  } catch (error) {
    if (['EACCES', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) return false;
  }
  return root.callerIsRoot;
}
