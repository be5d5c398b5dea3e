// Below managed settings the client repairs little: one wrong type, and it skips the whole file.
import { jsonObjectSchema, valueAt } from '@lockstep/model';
import { SANDBOX_GROUPS, SETTINGS } from '@lockstep/settings';
import * as z from 'zod';
import { entriesOf } from './entries.js';
import { loosens, type Entry } from './entry.js';
import { shapeFaults } from './shapes.js';
import type { ReadSource, SettingsSource } from './source.js';

export interface Rejection {
  key: string;
  /** False where the client was not seen to skip a file over this key. */
  certain: boolean;
  /** Completes "It must be ...", where that is known. */
  expected?: string;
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
  // `shapeFaults` has the top-level keys.
  ...SETTINGS.filter(({ path, wrongType }) => path.length > 1 && wrongType !== 'own-rules').map(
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

const rejections = new WeakMap<SettingsSource, Rejection | undefined>();

export function rejectionOf(source: SettingsSource): Rejection | undefined {
  if (source.state !== 'read' || source.scope === 'managed') return undefined;
  if (!rejections.has(source)) rejections.set(source, findRejection(source));
  return rejections.get(source);
}

function findRejection({ settings }: ReadSource): Rejection | undefined {
  const failed = CHECKS.find(({ path, schema }) => {
    const value = valueAt(settings, path);
    return value !== undefined && !schema.safeParse(value).success;
  });
  if (failed?.certain) return failed;
  const [fault] = shapeFaults(settings);
  if (!fault || fault.lower === 'drops-entry') return failed;
  return { key: fault.key, certain: fault.lower === 'skips-file', expected: fault.expected };
}

/** The same file as it counts if the client loads it after all. */
export function asLoaded(source: SettingsSource): SettingsSource {
  const copy = { ...source };
  rejections.set(copy, undefined);
  return copy;
}

/** Of a file that may be skipped, what loosens is taken to count and what tightens is not relied on. */
export function acceptedEntries(source: SettingsSource): Entry[] {
  const rejection = rejectionOf(source);
  if (!rejection) return entriesOf(source);
  const { key, certain } = rejection;
  const fault = `the client ${certain ? 'skips' : 'may skip'} the whole file, in which ${key} has a wrong type`;
  return entriesOf(source).map((entry) => (certain || !loosens(entry) ? { ...entry, fault } : entry));
}
