// One line of `doctor`, and the advice that several checks share.
import { readdirSync } from 'node:fs';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';

export interface Check {
  name: string;
  /** `not-checked` is no pass: `message` says what stood in the way. */
  state: 'ok' | 'failed' | 'not-checked';
  message: string;
  fix: string | null;
}

export const REPLACE = 'sudo lockstep-agent enroll --replace --server URL --token TOKEN';

export function ok(name: string, message: string): Check {
  return { name, state: 'ok', message, fix: null };
}

export function failed(name: string, message: string, fix: string): Check {
  return { name, state: 'failed', message, fix };
}

export function notChecked(name: string, message: string, fix: string | null = null): Check {
  return { name, state: 'not-checked', message, fix };
}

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
