import {
  additionSchema,
  changeExampleSchema,
  HARDENING_LEVELS,
  jsonObjectSchema,
  jsonSchema,
  lockNameSchema,
  lockSchema,
  platformSchema,
  OPTIONAL_TARGETS,
  policyContentSchema,
  problemSchema,
} from '@lockstep/model';
import * as z from 'zod';
import { policyRoutes, policyUploadSchema, revisionSummarySchema } from './policy-routes.js';
import type { Route } from './route.js';

const draftSchema = policyUploadSchema.omit({ base: true });
export type DraftText = z.infer<typeof draftSchema>;

const hardeningSchema = z.object({
  level: z.enum(HARDENING_LEVELS),
  additions: z.array(additionSchema.extend({ why: z.string() })),
});
export type ExplainedHardening = z.infer<typeof hardeningSchema>;

export const draftCheckSchema = z.object({
  /** Neither list of problems has an error. */
  ok: z.boolean(),
  name: z.string(),
  /** The current revision of the policy of that name, 0 if there is none. */
  current: z.number().int(),
  problems: z.array(problemSchema),
  /** Errors that it would cause in published descendants. Their lines are not the draft's. */
  descendantProblems: z.array(problemSchema),
  parent: policyContentSchema
    .pick({ name: true, hardening: true, settings: true, extensions: true, learn: true })
    .nullable(),
  /** Null while an error leaves the settings in doubt. A failed test or a tied match does not. */
  resolved: z
    .object({
      /** Joined with its ancestors', before hardening. */
      settings: jsonObjectSchema,
      hardening: hardeningSchema,
      /** Joined likewise. Left out when it neither confines extensions nor speaks of them. */
      extensions: policyContentSchema.shape.extensions,
      /** On a clean device with a current client. `open` are the keys that keep a lock from being `enforced`. */
      locks: z.record(lockNameSchema, lockSchema.extend({ open: z.array(z.string()) })),
      /** Its own and those that it inherits. */
      tests: z.array(z.object({ name: z.string(), expect: z.string(), failure: z.string().nullable() })),
    })
    .nullable(),
});
export type DraftCheck = z.infer<typeof draftCheckSchema>;

/** A draft's text, or a published revision: by default the current one. */
const subjectSchema = z.union([
  draftSchema,
  policyRoutes.show.params.extend({ revision: revisionSummarySchema.shape.revision.optional() }).strict(),
]);
export type PolicySubject = z.infer<typeof subjectSchema>;

const questionSchema = z.object({
  policy: subjectSchema,
  /** `fetch` is the WebFetch tool. `extension` asks whether the hook or MCP server with a command line is confined. */
  kind: z.enum([...changeExampleSchema.shape.kind.options, 'fetch', 'extension']),
  /** As in a policy's tests: `HOST`, `HOST:PORT` or `unix:PATH`; a path; a command line. */
  target: z.string().min(1).max(4096),
  /** With `connect`, `read` or `write`: the command line of the hook or MCP server that tries it. */
  extension: z.string().min(1).max(4096).optional(),
});
export type Question = z.infer<typeof questionSchema>;

const explanationSchema = z.object({
  outcome: changeExampleSchema.shape.after,
  reason: z.string(),
  because: z.array(z.object({ file: z.string(), key: z.string(), value: jsonSchema })),
});

/** Claude Code's, for a user with no settings of their own. Platforms that agree share one. */
const answerSchema = z.object({
  platforms: z.array(platformSchema),
  ...explanationSchema.shape,
  /** The answers of the policy's other targets. */
  runtimes: z.partialRecord(z.enum(OPTIONAL_TARGETS), explanationSchema).optional(),
});
export type PlatformAnswer = z.infer<typeof answerSchema>;

const readyPolicySchema = z.object({
  name: z.string(),
  description: z.string(),
  /** It can be published only after, or with, this one. */
  extends: z.string().nullable(),
  file: z.string(),
  text: z.string(),
});
export type ReadyPolicy = z.infer<typeof readyPolicySchema>;

/** What an editor asks while someone types. None stores anything or looks at the fleet. */
export const draftRoutes = {
  check: {
    method: 'POST',
    path: '/v1/drafts/check',
    summary: "Check a policy's text against the published policies; nothing is stored",
    access: 'reader',
    body: draftSchema,
    response: draftCheckSchema,
  },
  ask: {
    method: 'POST',
    path: '/v1/drafts/ask',
    summary:
      'Whether a draft or a revision allows a connection, read, write, command, fetch or extension, and why',
    access: 'reader',
    body: questionSchema,
    response: z.array(answerSchema),
  },
  schema: {
    method: 'GET',
    path: '/v1/drafts/schema',
    summary: 'The JSON Schema of a policy file',
    access: 'reader',
    response: jsonObjectSchema,
  },
  ready: {
    method: 'GET',
    path: '/v1/ready-policies',
    summary: 'The ready policies, to start from, parents first',
    access: 'reader',
    response: z.array(readyPolicySchema),
  },
  hardening: {
    method: 'GET',
    path: '/v1/policies/:name/hardening',
    summary: 'What hardening added to a revision, by default the current one, and why',
    access: 'reader',
    params: policyRoutes.show.params,
    query: policyRoutes.show.query,
    response: hardeningSchema,
  },
} as const satisfies Record<string, Route>;
