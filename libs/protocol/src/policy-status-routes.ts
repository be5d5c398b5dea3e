import { labelsSchema, lockNameSchema, policyDiffSchema, policyRefSchema } from '@lockstep/model';
import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import { policyRoutes } from './policy-routes.js';
import { rolloutSchema } from './rollout-routes.js';
import type { Route } from './route.js';

const amount = z.number().int();

/** Whom a revision is for, and what it asks for. */
const outlineSchema = policyRefSchema.extend({
  extends: z.string().nullable(),
  match: labelsSchema,
  priority: amount,
  /** The locks whose switch it turns on. Whether they hold is for each device to say. */
  asks: z.array(lockNameSchema),
  /** It lets unlisted hosts through, so `asks` lacks the domain lock. Left out when it does not. */
  learn: z.literal(true).optional(),
  /** The same for the revisions of one publish. */
  publishedAt: timeSchema,
});
export type Outline = z.infer<typeof outlineSchema>;

export const policyStatusSchema = z.object({
  name: z.string(),
  /** At least one of these three is set. */
  current: outlineSchema.nullable(),
  staged: outlineSchema.nullable(),
  monitored: outlineSchema.nullable(),
  /** Set while the deletion of `current` is being monitored. */
  deletionMonitoredSince: timeSchema.optional(),
  /** The open rollout that carries `staged`. */
  rollout: rolloutSchema.nullable(),
  /** Of the devices that are not revoked: those that `current` is assigned to, and those whose last report names the policy. */
  devices: z.object({ assigned: amount, reporting: amount }),
});
export type PolicyStatus = z.infer<typeof policyStatusSchema>;

const revision = policyRoutes.show.query.shape.revision;

export const policyStatusRoutes = {
  list: {
    method: 'GET',
    path: '/v1/lineup',
    summary: 'Every policy that is in force, in a rollout or monitored, by name',
    access: 'reader',
    response: z.array(policyStatusSchema),
  },
  compare: {
    method: 'GET',
    path: '/v1/policies/:name/diff',
    summary: 'The diff by meaning between two revisions of a policy',
    access: 'reader',
    params: policyRoutes.show.params,
    query: z.object({ from: revision.unwrap(), to: revision.unwrap() }),
    response: policyDiffSchema,
  },
} as const satisfies Record<string, Route>;
