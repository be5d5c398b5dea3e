import {
  digestSchema,
  labelsSchema,
  policyContentSchema,
  policyDiffSchema,
  policyRefSchema,
  problemSchema,
  type JsonObject,
} from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Conflict } from './api-error.js';
import { attachedProofSchema, proofBundleSchema } from './proof-routes.js';
import { rolloutSchema, rolloutTermsSchema } from './rollout-routes.js';
import type { Route } from './route.js';

const revisionNumber = z
  .number()
  .int()
  .positive()
  .max(2 ** 31 - 1);
const named = z.object({ name: z.string().min(1).max(200) });
const baseNumber = z.number().int().nonnegative();

/** A policy file's text, which the server checks for itself. */
export const policyUploadSchema = z.object({
  /** For messages, and the name of a bare settings file. */
  file: z.string().max(4096),
  text: z.string(),
  /** Overrides the name of a bare settings file. */
  name: z.string().max(200).optional(),
  /**
   * The newest revision that the author knows of, 0 for a new policy. Unless it is in force, monitored or in a
   * rollout, the request is a `stale-base`.
   */
  base: baseNumber.optional(),
});
export type PolicyUpload = z.infer<typeof policyUploadSchema>;

/** The git commit that a publish was made from. It is the publisher's word: the server has no repository to check. */
export const commitSchema = z.object({
  id: z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'expected the full id of a commit, in lower case'),
  /** The published files differ from those in the commit. */
  modified: z.boolean(),
});
export type Commit = z.infer<typeof commitSchema>;

export function commitText({ id, modified }: Commit, length: 'short' | 'full'): string {
  return (length === 'short' ? id.slice(0, 12) : id) + (modified ? ' with uncommitted changes' : '');
}

/** The commit that an audit event's details name, in short. Empty for none. */
export function commitOfEvent({ details }: { details: JsonObject }): string {
  const { data } = commitSchema.safeParse(details.commit);
  return data ? commitText(data, 'short') : '';
}

/** For each policy, the base that accepts all of its conflicts. */
export function basesFor(conflicts: readonly Conflict[]): Map<string, number> {
  const bases = new Map<string, number>();
  for (const { name, base } of conflicts) bases.set(name, Math.max(base, bases.get(name) ?? 0));
  return bases;
}

/** Two more ways for a caller to say what they have seen. */
const seen = {
  /** The bases of policies that are not sent: a parent, a descendant, or one that `prune` deletes. */
  bases: z
    .array(named.extend({ revision: baseNumber }))
    .max(5000)
    .optional(),
  /** A plan's `stamp`. It accepts that plan's conflicts, and is a `stale-base` if the plan no longer holds. */
  stamp: z.string().max(100).optional(),
};

export const publishRequestSchema = z.object({
  policies: z.array(policyUploadSchema).min(1).max(500),
  /** Deletes every published policy that is not among them. With `monitor`, the deletions are only monitored too. */
  prune: z.boolean().default(false),
  /** A warning refuses the request, as an error does. */
  strict: z.boolean().default(false),
  /** Moves devices to the new revisions a share at a time. */
  rollout: rolloutTermsSchema.optional(),
  /** Installs nothing: devices report which of their users' settings the new revisions would stop. */
  monitor: z.boolean().optional(),
  /** Each must be a sufficient proof of one of the policies, which the server checks for itself. */
  proofs: z.array(proofBundleSchema).max(100).optional(),
  commit: commitSchema.optional(),
  ...seen,
});
export type PublishRequest = z.infer<typeof publishRequestSchema>;

export const revisionSummarySchema = z.object({
  revision: revisionNumber,
  digest: digestSchema,
  author: z.string(),
  createdAt: timeSchema,
  /** `parent`: signed again because an ancestor changed. `monitor`: made only to be monitored. */
  cause: z.enum(['publish', 'parent', 'rollback', 'monitor']),
  /** The revision that a rollback restored. */
  restored: revisionNumber.nullable(),
  /** That of the publish which made it, if it had one. */
  commit: commitSchema.optional(),
  /** In a history: the rollout that carried it. Unless that completed, it was never the current revision. */
  rollout: rolloutSchema.pick({ id: true, state: true }).optional(),
  /** In a history: the proofs attached to it, if any. */
  proofs: z.array(attachedProofSchema).optional(),
});
export type RevisionSummary = z.infer<typeof revisionSummarySchema>;

export const policySummarySchema = revisionSummarySchema.extend({
  name: z.string(),
  extends: z.string().nullable(),
  match: labelsSchema,
  priority: z.number().int(),
  /** How many active devices it is assigned to. */
  devices: z.number().int(),
});
export type PolicySummary = z.infer<typeof policySummarySchema>;

export const publicationSchema = z.object({
  /** Every policy sent, and every descendant that got a new revision. */
  policies: z.array(
    z.object({
      name: z.string(),
      revision: revisionNumber,
      digest: digestSchema,
      outcome: z.enum(['created', 'updated', 'inherited', 'unchanged']),
      /** The change by meaning, from the revision in force. */
      diff: policyDiffSchema,
      /** For a new policy: the one that most of its devices have now, from which `diff` starts. */
      comparedWith: z.string().optional(),
      /** Its parent, if it has one. */
      extends: z.string().optional(),
    }),
  ),
  /** The policies that `prune` deleted, each with its last revision. */
  removed: z.array(policyRefSchema),
  /** With `monitor`: the policies that `prune` would delete. They stay in force. Left out for none. */
  wouldRemove: z.array(policyRefSchema).optional(),
  /** The commit that was recorded. */
  commit: commitSchema.optional(),
  problems: z.array(problemSchema),
  /** The rollout that it started. */
  rollout: rolloutSchema.optional(),
  /** The rollouts that it took the place of. */
  superseded: z.array(z.number().int()).optional(),
  /** The monitored revisions that it ends without putting them in force. Left out for none. */
  endsMonitoring: z.array(policyRefSchema).optional(),
  /** Set when the new revisions are only monitored. */
  monitored: z.literal(true).optional(),
  /** How many devices will refuse their new revision, and keep their policy, until their agent is upgraded. Left out for none. */
  needNewerAgent: z.number().int().optional(),
});
export type Publication = z.infer<typeof publicationSchema>;

export const policyRoutes = {
  publish: {
    method: 'POST',
    path: '/v1/publications',
    summary: 'Check, sign and publish policies, all or none',
    access: 'author',
    mayWait: true,
    body: publishRequestSchema,
    response: publicationSchema,
  },
  list: {
    method: 'GET',
    path: '/v1/policies',
    summary: 'Every policy with its current revision',
    access: 'reader',
    response: z.array(policySummarySchema),
  },
  show: {
    method: 'GET',
    path: '/v1/policies/:name',
    summary: 'A revision of a policy, by default the current one',
    access: 'reader',
    params: named,
    query: z.object({ revision: z.coerce.number<number>().pipe(revisionNumber).optional() }),
    response: revisionSummarySchema.extend({
      name: z.string(),
      source: z.object({ file: z.string(), text: z.string() }),
      content: policyContentSchema,
      /** The revision as a compact JWS. */
      signed: z.string(),
    }),
  },
  history: {
    method: 'GET',
    path: '/v1/policies/:name/revisions',
    summary: "A policy's revisions, oldest first; they outlast its deletion",
    access: 'reader',
    params: named,
    response: z.array(revisionSummarySchema),
  },
  rollback: {
    method: 'POST',
    path: '/v1/policies/:name/rollback',
    summary: "Publish an old revision's source again, against today's parent",
    access: 'author',
    mayWait: true,
    params: named,
    body: z.object({ revision: revisionNumber, base: baseNumber.optional(), ...seen }),
    response: publicationSchema,
  },
  delete: {
    method: 'DELETE',
    path: '/v1/policies/:name',
    summary: 'Delete a policy that has no children; devices keep it until another matches',
    access: 'author',
    mayWait: true,
    params: named,
    query: z.object({ base: z.coerce.number<number>().pipe(revisionNumber).optional() }),
    response: z.object({ name: z.string(), deletedAt: timeSchema }),
  },
} as const satisfies Record<string, Route>;

/** What a publication means for the devices whose agent is too old for it. Empty when there are none. */
export function newerAgentText({ needNewerAgent = 0, monitored, rollout }: Publication): string {
  if (needNewerAgent === 0) return '';
  const isOne = needNewerAgent === 1;
  const devices = `${needNewerAgent.toLocaleString('en-US')} ${isOne ? 'device needs' : 'devices need'}`;
  const refusal = `${isOne ? 'it refuses' : 'they refuse'} the new revision, ${isOne ? 'keeps its' : 'keep their'} present policy`;
  const sentence = `${devices} a newer agent. Until then ${refusal} and cannot be compliant.`;
  if (monitored) return `${sentence} That holds for a monitored revision too.`;
  return rollout?.endedAt === null
    ? `${sentence} A refusal counts as a failure, and can halt the rollout.`
    : sentence;
}
