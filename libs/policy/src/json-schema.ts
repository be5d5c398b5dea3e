import type { JsonObject } from '@lockstep/model';
import { PERMISSION_KEYS, SANDBOX_GROUPS, scalarTypeOf, SETTINGS, TOP_LEVEL_KEYS } from '@lockstep/settings';
import * as z from 'zod';
import { policyHeaderSchema } from './policy-file.js';
import { policyTestSchema } from './policy-test.js';
import { COMMENT_KEY } from './spelling.js';

const UNMODELLED: Record<string, string[]> = { '': TOP_LEVEL_KEYS, permissions: PERMISSION_KEYS };

const parentOf = (key: string): string => key.split('.').slice(0, -1).join('.');
const nameOf = (key: string): string => key.split('.').at(-1) ?? '';

/** Only the sandbox's groups are closed: other keys pass through. */
function groupSchema(group: string): z.ZodType {
  const shape: Record<string, z.ZodType> = {};
  for (const key of UNMODELLED[group] ?? []) {
    const type = scalarTypeOf(key);
    shape[key] = type ? { boolean: z.boolean(), number: z.number() }[type] : z.unknown();
  }
  for (const { key, schema, description } of SETTINGS.filter((setting) => parentOf(setting.key) === group))
    shape[nameOf(key)] = key === 'policyHelper' ? z.never() : schema.describe(description);
  for (const key of [...SANDBOX_GROUPS, 'permissions'].filter((inner) => parentOf(inner) === group))
    shape[nameOf(key)] = groupSchema(key);
  return (SANDBOX_GROUPS.includes(group) ? z.strictObject(shape) : z.looseObject(shape)).partial();
}

/** For editors. It knows keys and types; `check` knows more, and forgives more spellings. */
export function policyJsonSchema(): JsonObject {
  const policy = policyHeaderSchema
    .extend({
      tests: z.array(policyTestSchema).optional(),
      settings: groupSchema('').describe("Claude Code's managed settings."),
    })
    .meta({ title: 'Lockstep policy' });
  return z.toJSONSchema(policy, {
    target: 'draft-7',
    override: ({ jsonSchema }) => {
      // Not every editor's regular expressions know Unicode classes.
      if (/\\p\{/i.test(jsonSchema.pattern ?? '')) delete jsonSchema.pattern;
      if (jsonSchema.additionalProperties === false)
        jsonSchema.patternProperties = { [COMMENT_KEY.source]: {} };
    },
  }) as JsonObject;
}
