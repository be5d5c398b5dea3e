// A thread as it is stored, and the versioned changes that workers make to it.
import * as z from 'zod';

const time = z.iso.datetime();

export const pullRequestSchema = z.object({
  /** The repository that it would merge into, as `host/path`. */
  repository: z.string(),
  number: z.int(),
  url: z.string(),
  state: z.enum(['open', 'merged', 'closed']),
  /** Null while it is open. */
  endedAt: time.nullable(),
});
export type PullRequest = z.infer<typeof pullRequestSchema>;

/** Why the last lookup failed. git can succeed and the forge still fail. */
export const faultSchema = z.object({ source: z.enum(['git', 'forge']), code: z.string() });
export type Fault = z.infer<typeof faultSchema>;

/** One piece of work by a coding agent. */
export const threadSchema = z.object({
  id: z.string(),
  /** Rises with every change. A worker's write names the version that it saw. */
  version: z.int(),
  owner: z.object({ uid: z.int(), gid: z.int() }),
  project: z.string(),
  worktree: z.string().nullable(),
  branch: z.string().nullable(),

  /** What discovery last found. */
  checkout: z.string(),
  repository: z.string().nullable(),
  pullRequest: pullRequestSchema.nullable(),
  fault: faultSchema.nullable(),
  /** Set when discovery should not wait for its next sweep. `fresh` skips the caches. */
  lookupDue: z.enum(['cached', 'fresh']).nullable(),

  createdAt: time,
  /** When the user last started or resumed the work. A pull request that ended earlier does not settle it. */
  actedAt: time,
  /** Like `actedAt`, but the end of a run counts too. Inactivity is measured from it. */
  activeAt: time,
  /** `started` tells a process from a later one with the same id. */
  runs: z.array(z.object({ pid: z.int(), started: z.string() })),

  pinned: z.boolean(),
  autoSettle: z.boolean(),
  snoozedUntil: time.nullable(),
  archivedAt: time.nullable(),
  /** The state that the user set by hand. */
  override: z.enum(['settled', 'active']).nullable(),
  settledAt: time.nullable(),
  settledBy: z.enum(['merged', 'closed', 'inactivity', 'hand']).nullable(),
  /** When it was last settled or archived. Unsettling leaves this, so that what ended then stays ended. */
  endedAt: time.nullable(),
});
export type Thread = z.infer<typeof threadSchema>;
export type Owner = Thread['owner'];
export type Place = Pick<Thread, 'project' | 'worktree' | 'branch'>;

export interface Change {
  id: string;
  version: number;
  set: Partial<Omit<Thread, 'id' | 'version' | 'owner'>>;
}

export interface ThreadStore {
  all(): Thread[];
  /** Refuses each change whose thread is no longer at `version`. Returns the threads that it changed. */
  apply(changes: readonly Change[]): Promise<Thread[]>;
}

export function newThread(id: string, owner: Owner, place: Place, at: Date): Thread {
  const now = at.toISOString();
  return {
    id,
    version: 1,
    owner,
    project: place.project,
    worktree: place.worktree,
    branch: place.branch,
    checkout: place.worktree ?? place.project,
    repository: null,
    pullRequest: null,
    fault: null,
    lookupDue: 'cached',
    createdAt: now,
    actedAt: now,
    activeAt: now,
    runs: [],
    pinned: false,
    autoSettle: true,
    snoozedUntil: null,
    archivedAt: null,
    override: null,
    settledAt: null,
    settledBy: null,
    endedAt: null,
  };
}

export function isOpen({ settledAt, archivedAt }: Thread): boolean {
  return settledAt === null && archivedAt === null;
}

/** What `ThreadStore.apply` does to a list, which it edits in place. */
export function applyChanges(threads: Thread[], changes: readonly Change[]): Thread[] {
  const byId = new Map(changes.map((change) => [change.id, change]));
  return threads.flatMap((thread, index) => {
    const change = byId.get(thread.id);
    if (change?.version !== thread.version) return [];
    return [(threads[index] = { ...thread, ...change.set, version: thread.version + 1 })];
  });
}
