// The keys of a policy file around its `settings`.
import {
  DEFAULT_TARGET,
  dotted,
  error,
  HARDENING_LEVELS,
  isJsonObject,
  quoted,
  TARGET_NAMES,
  warning,
  type Json,
  type JsonObject,
  type KeyPath,
  type Problem,
  type Remark,
} from '@lockstep/model';
import { scalarTypeOf, settingFor } from '@lockstep/settings';
import * as z from 'zod';
import { wrongType } from './checks/types.js';
import { writtenExtensionsSchema } from './extensions/rules.js';
import { gitLoginsSchema } from './git-logins.js';
import { localPortsSchema } from './local-ports.js';
import { TEST_KINDS } from './policy-test.js';
import { readDocument, type Document } from './reading/document.js';
import type { Expectation } from './reading/values.js';
import type { PolicySource } from './source.js';
import { isCommentKey, nearMiss } from './spelling.js';
import { TERM_KEYS } from './terms.js';

const NAME_RULE = 'up to 100 letters, digits and . _ -, starting with a letter or digit';
const name = z.string().regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,99}$/u, `expected ${NAME_RULE}`);
const labelKey = z.string().regex(/^[A-Za-z0-9][\w./-]{0,62}$/);
const labelValue = z
  .string('expected one label value')
  .regex(/^\P{Cc}{1,255}$/u, 'expected 1 to 255 printable characters');
const texts = z.array(z.string()).max(1000);

/** Each is optional. They are read one by one, so that a fault in one hides none in another. */
const HEADER = {
  name,
  extends: name,
  /** For people; it is not signed. */
  description: z.string(),
  match: z
    .record(labelKey, labelValue)
    .refine((labels) => Object.keys(labels).length <= 64, 'expected at most 64 labels'),
  priority: z.preprocess(
    (value) => (typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value),
    z.int32(),
  ),
  hardening: z.enum(HARDENING_LEVELS),
  targets: z
    .array(z.enum(TARGET_NAMES))
    .refine(
      (listed) => listed.includes(DEFAULT_TARGET),
      `expected ${DEFAULT_TARGET} in the list: every policy applies to it`,
    ),
  extensions: writtenExtensionsSchema,
  localPorts: localPortsSchema,
  gitLogins: gitLoginsSchema,
  learn: z.boolean().describe('Lets unlisted hosts through and records them. The domain lock reads off.'),
  replace: texts,
  allowUnknownKeys: texts,
  publicValues: texts,
  acceptWarnings: texts,
  waive: texts,
  ...TERM_KEYS,
  tests: z.array(z.custom<Json>()).max(1000),
};
export const policyHeaderSchema = z.object(HEADER).partial();
type Header = z.infer<typeof policyHeaderSchema>;
const POLICY_KEYS = [...Object.keys(HEADER), 'settings'];

/** A file read as far as its place among other policies. Its settings are not checked yet. */
export interface PolicyFile {
  source: PolicySource;
  name: string;
  header: Header;
  settings: JsonObject;
  /** Where the settings are: under `settings`, or at the top of a bare settings file. */
  settingsAt: KeyPath;
  /** Null when the text could not be read. */
  document: Document | null;
  problems: Problem[];
}

const expected: Expectation = (path) => {
  const [first, , field] = path;
  if (first === 'tests')
    return field === 'name' || TEST_KINDS.some((kind) => kind === field) ? 'text' : undefined;
  if (first === 'extensions') return path[1] === 'confine' ? 'boolean' : path.length > 2 ? 'text' : undefined;
  if (['name', 'extends', 'description', 'match', 'waive', 'helpContact'].includes(String(first)))
    return 'text';
  if (first === 'neverOpen' && path.length === 2) return 'text';
  if (first === 'learn' || first === 'requireUntilMerge' || path.at(-1) === 'settleOnMerge') return 'boolean';
  const inSettings = first === 'settings' ? path.slice(1) : path;
  if (inSettings[0] === 'env') return inSettings.length === 2 ? 'text' : undefined;
  const key = inSettings.filter((step) => typeof step === 'string').join('.');
  const setting = settingFor(key);
  if ((setting?.kind ?? scalarTypeOf(key)) === 'boolean') return 'boolean';
  const isPath = setting?.holds === 'readPath' || setting?.holds === 'writePath';
  return (isPath && typeof path.at(-1) === 'number') || setting?.type === 'text' ? 'text' : undefined;
};

export function readPolicyFile(source: PolicySource): PolicyFile {
  const { document, problems } = readDocument(source, expected);
  const name = source.name ?? nameOfFile(source.file);
  const unread = { source, name, header: {}, settings: {}, settingsAt: [], document: null };
  if (!document) return { ...unread, problems };
  const { value } = document;
  if (!isJsonObject(value)) {
    return { ...unread, problems: [document.place(wrongType([], 'a mapping of keys to values', value))] };
  }
  const remarks: Remark[] = [];
  const parts = Object.hasOwn(value, 'settings') ? readWrapped(value, remarks) : readBare(value, remarks);
  const own = parts.header.name;
  if (own !== undefined && source.name !== undefined && own !== source.name) {
    const message = `The policy calls itself ${quoted(own)}, but was given the name ${quoted(source.name)}.`;
    remarks.push(error('invalid-name', ['name'], message, '--name is for files with no name of their own.'));
  } else if (own === undefined && !HEADER.name.safeParse(name).success) {
    const message = `${quoted(name)} cannot name a policy: a name is ${NAME_RULE}.`;
    remarks.push(error('invalid-name', [], message, 'Give it a name key, or another name with --name.'));
  }
  return { source, name: own ?? name, ...parts, document, problems: remarks.map(document.place) };
}

function nameOfFile(file: string): string {
  const base = (file.split(/[/\\]/).at(-1) ?? '').replace(/\.(ya?ml|jsonc?)$/i, '');
  return base
    .normalize()
    .split(/[^\p{L}\p{M}\p{N}._-]+/u)
    .filter(Boolean)
    .join('-')
    .replace(/^[._-]+/, '');
}

type Parts = Pick<PolicyFile, 'header' | 'settings' | 'settingsAt'>;

function readWrapped({ settings = null, ...rest }: JsonObject, remarks: Remark[]): Parts {
  const header: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(rest)) {
    if (isCommentKey(key)) continue;
    if (!Object.hasOwn(HEADER, key)) {
      const meant = nearMiss(key, POLICY_KEYS);
      const message = `Unknown key ${quoted(key)}.${meant ? ` Did you mean ${meant}?` : " Claude Code's keys go under settings."}`;
      remarks.push(error('unknown-key', [key], message, `A policy has ${POLICY_KEYS.join(', ')}.`));
      continue;
    }
    const schema = HEADER[key as keyof typeof HEADER];
    // A list whose items are all commented out is an empty one; an empty `match` or `extends` is a slip.
    const result = schema.safeParse(value === null && schema instanceof z.ZodArray ? [] : value);
    if (result.success) header[key] = result.data;
    for (const { path, message } of result.error?.issues ?? []) {
      const at = [key, ...(path as KeyPath)];
      remarks.push(error('wrong-type', at, `${dotted(at)}: ${message.replace(/^Invalid \w+: /, '')}.`));
    }
  }
  if (settings !== null && !isJsonObject(settings))
    remarks.push(wrongType(['settings'], 'a mapping', settings));
  return { header, settings: isJsonObject(settings) ? settings : {}, settingsAt: ['settings'] };
}

/** A policy whose `settings` key is missing or misspelt must not pass as a bare file that protects nothing. */
function readBare(settings: JsonObject, remarks: Remark[]): Parts {
  const keys = Object.keys(settings);
  const misspelt = keys.find((key) => nearMiss(key, ['settings']));
  const stray =
    misspelt ?? keys.find((key) => Object.hasOwn(HEADER, key) && key !== 'name' && key !== 'description');
  if (stray !== undefined) {
    const message = `${quoted(stray)} makes this look like a policy, but it has no settings key.`;
    const fix = misspelt
      ? 'Spell it "settings".'
      : 'Put the settings under "settings", or add "settings: {}".';
    remarks.push(error('missing-settings', [stray], message, fix));
    return { header: {}, settings: {}, settingsAt: [] };
  }
  if (keys.includes('name')) {
    const message =
      'With no settings key this is a bare settings file: it is not hardened, and "name" does not name it.';
    remarks.push(warning('bare-with-name', ['name'], message, 'Put the settings under "settings".'));
  }
  return { header: {}, settings, settingsAt: [] };
}
