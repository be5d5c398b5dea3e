// One file's own settings: keys, types and spellings. Lists keep their positions, so each entry keeps its line.
import {
  dotted,
  error,
  isJsonObject,
  warning,
  type Json,
  type JsonObject,
  type KeyPath,
  type Remark,
} from '@lockstep/model';
import { compareVersions, SANDBOX_GROUPS, scalarTypeOf, settingFor, type Setting } from '@lockstep/settings';
import { LIMITS } from '../source.js';
import { isCommentKey } from '../spelling.js';
import { checkUnlistedKey } from './keys.js';
import { respellDomain, respellPlatforms } from './respell.js';
import { checkType, wrongType } from './types.js';

const GROUPS = [...SANDBOX_GROUPS, 'permissions'];

interface Reading {
  /** The policy's `allowUnknownKeys`. */
  admitted: readonly string[];
  remarks: Remark[];
}

/** The settings as they are to be signed: comments and empty values dropped, domains and platforms respelt. */
export function readSettings(
  written: JsonObject,
  admitted: readonly string[],
): { settings: JsonObject; remarks: Remark[] } {
  const remarks: Remark[] = [];
  return { settings: readGroup(written, [], { admitted, remarks }), remarks };
}

function readGroup(group: JsonObject, parent: string[], reading: Reading): JsonObject {
  const result: JsonObject = {};
  if (Object.keys(group).length > LIMITS.keys) {
    reading.remarks.push(
      error('too-large', parent, `There are more than ${LIMITS.keys} keys at this level.`),
    );
    return result;
  }
  for (const [key, written] of Object.entries(group)) {
    const value = isCommentKey(key) ? undefined : readKey(written, parent, key, reading);
    if (value !== undefined) result[key] = value;
  }
  return result;
}

function readKey(value: Json, parent: string[], key: string, reading: Reading): Json | undefined {
  const { admitted, remarks } = reading;
  const at = [...parent, key];
  const name = key.includes('.') ? '' : at.join('.');
  const setting = settingFor(name);
  if (/^policyHelpers?$/.test(name)) {
    remarks.push(
      error(
        'policy-helper',
        at,
        `${key} is refused: its output would replace the signed policy.`,
        'Remove it.',
      ),
    );
    return undefined;
  }
  if (!setting && !GROUPS.includes(name)) {
    remarks.push(...checkUnlistedKey(parent, key, admitted));
    const type = scalarTypeOf(name);
    if (type !== undefined && typeof value !== type) {
      const remark = wrongType(at, type === 'boolean' ? 'true or false' : 'a number', value);
      remarks.push({ ...remark, severity: 'warning', code: 'unknown-value' });
    }
    return value;
  }
  if (value === null && setting?.kind !== 'boolean' && name !== 'sandbox.enabledPlatforms') {
    if (!setting?.schema.safeParse(null).success) {
      remarks.push(
        warning('empty-value', at, `${name} has no value, so it is left out.`, 'Fill it in or remove it.'),
      );
    }
    return undefined;
  }
  if (setting) return readSetting(value, setting, reading);
  if (isJsonObject(value)) return readGroup(value, at, reading);
  remarks.push(wrongType(at, 'a mapping of settings', value));
  return undefined;
}

function readSetting(value: Json, setting: Setting, { admitted, remarks }: Reading): Json {
  const { key, path: at } = setting;
  if (key === 'sandbox.enabledPlatforms' && Array.isArray(value)) return respellPlatforms(value, at, remarks);
  // Outside `sandbox`, a word that Lockstep does not know may be newer than it.
  const mayBeNewer = key === 'permissions.defaultMode' && typeof value === 'string';
  for (const remark of checkType(value, setting, at, admitted)) {
    remarks.push(mayBeNewer ? { ...remark, severity: 'warning', code: 'unknown-value' } : remark);
  }
  if (
    /^required\w+Version$/.test(key) &&
    typeof value === 'string' &&
    compareVersions(value, value) === null
  ) {
    remarks.push(error('invalid-version', at, `${dotted(at)} must be a full version, such as 2.1.285.`));
  }
  if (setting.holds !== 'domain' || !Array.isArray(value)) return value;
  return value.map((item, index) => readDomains(item, [...at, index], remarks));
}

function readDomains(item: Json, at: KeyPath, remarks: Remark[]): Json {
  if (typeof item === 'string') return respellDomain(item, at, remarks);
  if (!isJsonObject(item) || item.domain === undefined) return item;
  // In a rule that denies or asks, a wildcard may stand anywhere.
  const respell = (domain: Json): Json =>
    typeof domain !== 'string' || (at[2] !== 'allow' && /^[\w.*:-]+$/.test(domain) && domain.includes('*'))
      ? domain
      : respellDomain(domain, [...at, 'domain'], remarks);
  return { ...item, domain: Array.isArray(item.domain) ? item.domain.map(respell) : respell(item.domain) };
}
