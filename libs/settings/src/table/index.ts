// The table of keys. Every fact about a key is a column of its row: see `setting.ts`.
import { CREDENTIALS, FILESYSTEM } from './filesystem.js';
import { GENERAL } from './general.js';
import { NETWORK } from './network.js';
import { RELATED_SETTINGS } from './related.js';
import type { Setting } from './setting.js';

export {
  CONFINING,
  DOMAIN_LOCK,
  LOCK_SWITCHES,
  READ_LOCK,
  SANDBOX,
  strictestValueOf,
  type Setting,
} from './setting.js';

/** Every key under `sandbox`. */
export const SANDBOX_SETTINGS: readonly Setting[] = [...GENERAL, ...NETWORK, ...FILESYSTEM, ...CREDENTIALS];
export const SETTINGS: readonly Setting[] = [...SANDBOX_SETTINGS, ...RELATED_SETTINGS];

/** The objects that hold the sandbox settings. */
export const SANDBOX_GROUPS = ['sandbox', 'sandbox.network', 'sandbox.filesystem', 'sandbox.credentials'];

export const MARKETPLACE_LIST = 'strictKnownMarketplaces';

const BY_KEY = new Map(SETTINGS.map((entry) => [entry.key, entry]));

export function settingFor(key: string): Setting | undefined {
  return BY_KEY.get(key);
}
