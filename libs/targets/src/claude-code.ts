// The agent bundles this file, so it stays free of the policy reader and its libraries.
import {
  isJsonObject,
  type Addition,
  type Json,
  type JsonObject,
  type PolicyContent,
} from '@lockstep/settings';

type Content = Pick<PolicyContent, 'settings' | 'additions'>;

/** The authored settings with hardening's additions. `content` is not changed, and an authored value wins. */
export function claudeCodeSettings({ settings, additions }: Content): JsonObject {
  return additions.reduce((result, addition) => withAddition(result, addition.path, addition), settings);
}

/** The installed file, byte for byte. Keys are sorted, so it does not depend on how `content` was stored. */
export function renderClaudeCode(content: Content): string {
  const sorted = (_key: string, value: Json): Json =>
    isJsonObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return `${JSON.stringify(claudeCodeSettings(content), sorted, 2)}\n`;
}

function withAddition(group: JsonObject, [key, ...rest]: readonly string[], addition: Addition): JsonObject {
  if (key === undefined) return group;
  const current = Object.hasOwn(group, key) ? group[key] : undefined;
  if (rest.length > 0)
    return { ...group, [key]: withAddition(isJsonObject(current) ? current : {}, rest, addition) };
  if (addition.op === 'set') return { ...group, [key]: current ?? addition.value };
  return { ...group, [key]: [...(Array.isArray(current) ? current : []), addition.value] };
}
