import { timeSchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Route } from './route.js';

export const MAX_THREAD_BRANCHES = 5000;

/** `host/owner/name` in lower case. GitLab's subgroups make it longer. */
const repository = z
  .string()
  .max(500)
  .regex(/^[a-z0-9][a-z0-9.-]*(\/(?!\.{1,2}(\/|$))[a-z0-9_.-]+){2,}$/, 'expected host/owner/name');
const branchOf = z.object({ repository, branch: z.string().min(1).max(255) });

export const branchQuerySchema = branchOf.extend({
  /** The repository that holds the branch: the same one, or a fork. */
  head: repository,
});
export type BranchQuery = z.infer<typeof branchQuerySchema>;

export const forgePullRequestSchema = z.object({
  repository: z.string(),
  number: z.int(),
  url: z.string(),
  state: z.enum(['open', 'merged', 'closed']),
  endedAt: timeSchema.nullable(),
});
export type ForgePullRequest = z.infer<typeof forgePullRequestSchema>;

export const FORGE_FAILURES = ['rate_limited', 'not_found', 'refused', 'unavailable', 'bad_reply'] as const;

export const forgeRoutes = {
  declareBranches: {
    method: 'PUT',
    path: '/v1/agent/thread-branches',
    summary: "Say which branches the device's open threads are on; only those can be looked up",
    access: 'device',
    body: z.object({ branches: z.array(branchOf).max(MAX_THREAD_BRANCHES) }),
    response: z.object({ kept: z.int() }),
  },
  pullRequests: {
    method: 'POST',
    path: '/v1/agent/pull-requests',
    summary: "A declared branch's pull requests, as its forge has them now",
    access: 'device',
    body: branchQuerySchema,
    response: z.object({
      outcome: z.enum(['ok', 'no_forge', 'undeclared', ...FORGE_FAILURES]),
      pullRequests: z.array(forgePullRequestSchema),
    }),
  },
  webhook: {
    method: 'POST',
    path: '/v1/forges/:host/webhook',
    summary: "A forge's signed notice of a finished pull request, which wakes the devices that work on it",
    access: 'public',
    params: z.object({ host: z.string().max(255) }),
    body: z.unknown(),
    response: z.object({ woken: z.int() }),
  },
} as const satisfies Record<string, Route>;
