import * as z from 'zod';
import { termsSchema } from './exception.js';
import { extensionRulesSchema } from './extensions.js';
import { jsonObjectSchema, jsonSchema } from './json.js';
import { TARGET_NAMES } from './targets.js';

export const labelsSchema = z.record(z.string(), z.string());
export type Labels = z.infer<typeof labelsSchema>;

export const HARDENING_LEVELS = ['none', 'standard', 'strict'] as const;
export type Hardening = (typeof HARDENING_LEVELS)[number];

/** One value that hardening adds to the authored settings. */
export const additionSchema = z.object({
  /** `set` gives `path` this value; `append` adds it to the list at `path`. */
  op: z.enum(['set', 'append']),
  path: z.array(z.string()).min(1),
  value: jsonSchema,
  /** The hardening rule's stable id. Its wording stays out of the digest. */
  rule: z.string(),
  /** The authored entry that called for it, so that lifting that entry can lift its additions too. */
  cause: z.object({ key: z.string(), value: jsonSchema }),
});
export type Addition = z.infer<typeof additionSchema>;

/** A resolved, hardened policy: everything that a revision's digest covers. */
export const policyContentSchema = z.object({
  name: z.string(),
  extends: z.string().nullable(),
  match: labelsSchema,
  priority: z.number().int(),
  hardening: z.enum(HARDENING_LEVELS),
  /** The authored settings, joined with those of the policy's ancestors. */
  settings: jsonObjectSchema,
  additions: z.array(additionSchema),
  /** The policy's own and inherited tests. Their form belongs to the policy reader. */
  tests: z.array(jsonObjectSchema),
  /** For exceptions and threads. Left out when the policy sets none. */
  terms: termsSchema.optional(),
  /** Left out when nothing confines extensions and the policy says nothing of them. */
  extensions: extensionRulesSchema.optional(),
  /** Ports of the host's loopback that commands may reach, in order. Left out when there are none. */
  localPorts: z.array(z.int().min(1).max(65_535)).optional(),
  /** Hosts, with any port but 443, on which git may use the user's stored login. Left out when there are none. */
  gitLogins: z.array(z.string()).optional(),
  /** Unlisted hosts are let through and recorded. Left out when the policy enforces its list. */
  learn: z.literal(true).optional(),
  /** Left out when it is Claude Code alone. */
  targets: z.array(z.enum(TARGET_NAMES)).optional(),
});
export type PolicyContent = z.infer<typeof policyContentSchema>;

/** What a revision with `localPorts`, or a lease with a port exception, requires of an agent. */
export const LOCAL_PORTS_FEATURE = 'local-ports';

/** What a revision that learns requires of an agent. */
export const LEARN_FEATURE = 'learn';

export const digestSchema = z.string().regex(/^[0-9a-f]{64}$/);

/** Names one revision of one policy. */
export const policyRefSchema = z.object({
  name: z.string().max(200),
  revision: z.number().int().positive(),
  digest: digestSchema,
});
export type PolicyRef = z.infer<typeof policyRefSchema>;
