// The table of keys. Every fact about a key is a column of its row: see `setting.ts`.
import { CREDENTIALS, FILESYSTEM } from './filesystem.js';
import { GENERAL } from './general.js';
import { NETWORK } from './network.js';
import { RELATED_SETTINGS } from './related.js';
import type { Setting } from './setting.js';

export {
  ASK_FOR_GIT,
  BLOCK_WRITES,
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

/** Older clients treat managed settings by other rules, so nothing is claimed about them. */
export const OLDEST_MODELLED_CLIENT = '2.1.285';
/** The version whose behaviour was recorded. It stands in where no client is installed. */
export const OBSERVED_CLIENT = '2.1.358';

/** Negative when `a` is older than `b`. Null when either is no `major.minor.patch` version. */
export function compareVersions(a: string, b: string): number | null {
  const [left, right] = [a, b].map((text) => /^v?(\d+)\.(\d+)\.(\d+)(?:$|[-+ ])/.exec(text.trim()));
  if (!left || !right) return null;
  return [1, 2, 3].map((part) => Number(left[part]) - Number(right[part])).find((gap) => gap !== 0) ?? 0;
}
