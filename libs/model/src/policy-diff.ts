import * as z from 'zod';
import { jsonObjectSchema, jsonSchema } from './json.js';
import { platformSchema } from './platform.js';

const outcome = z.enum(['allowed', 'blocked', 'sandboxed', 'unsandboxed', 'refused-to-start', 'unknown']);

/** A probe whose outcome, by the evaluator, differs between the two policies. */
export const changeExampleSchema = z.object({
  kind: z.enum(['connect', 'read', 'write', 'command']),
  target: z.string(),
  platform: platformSchema,
  /** The user's own settings, where the difference shows only with them. */
  userSettings: jsonObjectSchema.optional(),
  /** The difference shows only on a device where the sandbox cannot start. */
  sandboxMissing: z.boolean().optional(),
  before: outcome,
  after: outcome,
});
export type ChangeExample = z.infer<typeof changeExampleSchema>;

export const policyChangeSchema = z.object({
  /** A dotted setting; or `match`, `priority`, `hardening`, `extends`, `targets`, `tests`, or `policy` for the whole. */
  key: z.string(),
  /** `widens` also stands for "may widen". `same`: it moves no boundary. */
  direction: z.enum(['same', 'tightens', 'widens']),
  message: z.string(),
  /** The list entry that came or went. Never a value of `env`, a hook, a helper or an unknown key. */
  entry: jsonSchema.optional(),
  /** It adds, alters or removes code that devices run, or the environment of that code. */
  runsCode: z.boolean(),
  /** Hardening made it, not the author. */
  byHardening: z.boolean(),
  example: changeExampleSchema.nullable(),
});
export type PolicyChange = z.infer<typeof policyChangeSchema>;

export const policyDiffSchema = z.object({
  /** `same` and `tightens` are promises: nothing that the old policy kept shut is open under the new. */
  verdict: z.enum(['same', 'tightens', 'widens', 'mixed']),
  /** Those that widen come first. */
  changes: z.array(policyChangeSchema),
});
export type PolicyDiff = z.infer<typeof policyDiffSchema>;
