// Below managed settings the client repairs little: one wrong type, and it skips the whole file.
import { jsonObjectSchema, valueAt } from '@lockstep/model';
import { SANDBOX_GROUPS, SETTINGS } from '@lockstep/settings';
import * as z from 'zod';
import { entriesOf } from './entries.js';
import { loosens, type Entry } from './entry.js';
import type { SettingsSource } from './source.js';

export interface Rejection {
  key: string;
  /** False where the client was not seen to skip a file over this key. */
  certain: boolean;
}

const PATHS = z.union([z.string(), z.array(z.string()).min(1)]);

function check(
  key: string,
  schema: z.ZodType,
  certain: boolean,
): Rejection & { path: string[]; schema: z.ZodType } {
  return { key, path: key.split('.'), schema, certain };
}

const CHECKS = [
  ...[...SANDBOX_GROUPS, 'permissions'].map((key) => check(key, jsonObjectSchema, true)),
  // Not every fault inside an entry makes the client skip the file.
  check('sandbox.filesystem.deny', z.array(z.union([z.string(), jsonObjectSchema])), true),
  check('sandbox.filesystem.deny', z.array(z.union([z.string(), z.object({ path: PATHS })])), false),
  check('sandbox.credentials.files', z.array(jsonObjectSchema), true),
  check('permissions.ask', z.array(z.unknown()), true),
  check('model', z.string(), true),
  check('cleanupPeriodDays', z.number(), true),
  check('apiKeyHelper', z.string(), false),
  check('includeCoAuthoredBy', z.boolean(), false),
  ...['env', 'statusLine', 'enabledPlugins', 'attribution'].map((key) => check(key, jsonObjectSchema, false)),
  ...SETTINGS.filter(({ wrongType }) => wrongType !== 'own-rules').map(
    ({ key, schema, holds, wrongType }) => {
      // `null` for a port is forgiven only in managed settings. A bad permission rule is dropped alone.
      const strict = key.endsWith('ProxyPort')
        ? z.number()
        : holds === 'permissionRule'
          ? z.array(z.unknown())
          : schema;
      return check(key, strict, wrongType === 'skips-file');
    },
  ),
].sort((a, b) => Number(b.certain) - Number(a.certain));

export function rejectionOf(source: SettingsSource): Rejection | undefined {
  if (source.state !== 'read' || source.scope === 'managed') return undefined;
  return CHECKS.find(({ path, schema }) => {
    const value = valueAt(source.settings, path);
    return value !== undefined && !schema.safeParse(value).success;
  });
}

/** Of a file that may be skipped, what loosens is taken to count and what tightens is not relied on. */
export function acceptedEntries(source: SettingsSource): Entry[] {
  const rejection = rejectionOf(source);
  if (!rejection) return entriesOf(source);
  const { key, certain } = rejection;
  const fault = `the client ${certain ? 'skips' : 'may skip'} the whole file, in which ${key} has a wrong type`;
  return entriesOf(source).map((entry) => (certain || !loosens(entry) ? { ...entry, fault } : entry));
}
