import { isJsonObject, type Addition, type JsonObject, type PolicyContent } from '@lockstep/model';

type Content = Pick<PolicyContent, 'settings' | 'additions'>;

/** The authored settings with hardening's additions. `content` is not changed, and an authored value wins. */
export function claudeCodeSettings({ settings, additions }: Content): JsonObject {
  return additions.reduce((result, addition) => withAddition(result, addition.path, addition), settings);
}

function withAddition(group: JsonObject, [key, ...rest]: readonly string[], addition: Addition): JsonObject {
  if (key === undefined) return group;
  const current = Object.hasOwn(group, key) ? group[key] : undefined;
  if (rest.length > 0)
    return { ...group, [key]: withAddition(isJsonObject(current) ? current : {}, rest, addition) };
  if (addition.op === 'set') return { ...group, [key]: current ?? addition.value };
  return { ...group, [key]: [...(Array.isArray(current) ? current : []), addition.value] };
}
