// From a thread to its branch's pull request, for both workers.
import { chooseCheckout, markerOf, type Marker } from './checkout.js';
import type { GitCall, GitFailure, GitResult } from './git.js';
import { Memo } from './memo.js';
import { baseOf, headOf, parseRemotes, type Remotes } from './remote.js';
import type { Fault, Owner, PullRequest, Thread } from './thread.js';
import type { SweepSpan } from './sweep.js';

const GIT_CACHE_MS = 5 * 60_000;
/** Under the minute between sweeps, so that each one asks, and the two workers share the answer. */
const FORGE_CACHE_MS = 45_000;
/** After this many slow calls in a round, an owner's other reads fail at once, so that nobody holds up a sweep. */
const MAX_SLOW_CALLS = 8;
const SLOW_MS = 3000;
const PUSH_SETTINGS = '^(remote\\.pushdefault|branch\\..*\\.pushremote)$';

export interface BranchQuery {
  repository: string;
  /** The repository that holds the branch: the same one, or a fork. */
  head: string;
  branch: string;
}

export type ForgeAnswer =
  | { outcome: 'ok'; pullRequests: PullRequest[] }
  /** Nobody is there to ask, which is no fault. */
  | { outcome: 'no_forge' }
  | { outcome: 'failed'; code: string };

export interface Surroundings {
  now: () => Date;
  probe: (owner: Owner, path: string) => Promise<Marker>;
  git: (call: Pick<GitCall, 'owner' | 'folder' | 'args'> & { isWorktree: boolean }) => Promise<GitResult>;
  forge: (query: BranchQuery) => Promise<ForgeAnswer>;
}

export type Located =
  | { outcome: 'ok'; checkout: string; repository: string | null; query: BranchQuery | null }
  | { outcome: 'failed'; checkout: string; fault: Fault };

export type Found = { checkout: string } & (
  | { outcome: 'ok'; repository: string; query: BranchQuery; pullRequest: PullRequest | null }
  /** There is nothing to look up, or nobody to ask. */
  | { outcome: 'skipped'; repository: string | null }
  | { outcome: 'failed'; repository?: string; fault: Fault }
);

type RemotesRead = ({ outcome: 'ok' } & Remotes) | { outcome: GitFailure };

/** The caches, which outlive a sweep. */
export class Lookups {
  readonly remotes: Memo<RemotesRead>;
  readonly answers: Memo<ForgeAnswer>;

  constructor(readonly around: Surroundings) {
    this.remotes = new Memo(GIT_CACHE_MS, () => around.now());
    this.answers = new Memo(FORGE_CACHE_MS, () => around.now());
  }

  /** Within a round each question is asked once. A `fresh` one takes no answer from before it. */
  round(span: SweepSpan, fresh: boolean): Round {
    this.remotes.prune();
    this.answers.prune();
    return new Round(this, span, fresh);
  }
}

export class Round {
  private readonly markers = new Map<string, Promise<Marker>>();
  private readonly slowCalls = new Map<number, number>();

  constructor(
    private readonly lookups: Lookups,
    private readonly span: SweepSpan,
    private readonly fresh: boolean,
  ) {}

  async checkoutOf(thread: Thread): Promise<string> {
    const marker = thread.worktree === null ? 'absent' : await this.probe(thread.owner, thread.worktree);
    return chooseCheckout(thread, () => marker);
  }

  /** What git alone can tell. A checkout of another repository than the project's has nothing to look up. */
  async locate(thread: Thread, branch: string): Promise<Located> {
    const checkout = await this.checkoutOf(thread);
    const own = await this.remotesIn(thread, checkout, 'checkout');
    const project =
      checkout === thread.project || own.outcome !== 'ok'
        ? own
        : await this.remotesIn(thread, thread.project, 'project');
    if (own.outcome !== 'ok' || project.outcome !== 'ok')
      return { outcome: 'failed', checkout, fault: { source: 'git', code: project.outcome } };
    const [repository, head] = [baseOf(project), headOf(own, branch)];
    const related = [...project.repositories.values()].includes(baseOf(own) ?? '');
    const query = repository !== null && head !== null && related ? { repository, head, branch } : null;
    return { outcome: 'ok', checkout, repository, query };
  }

  async find(thread: Thread, branch: string): Promise<Found> {
    const located = await this.locate(thread, branch);
    if (located.outcome === 'failed') return located;
    const { checkout, query } = located;
    if (!query) return { outcome: 'skipped', checkout, repository: located.repository };
    const { repository } = query;
    const answer = await this.askForge(query);
    if (answer.outcome === 'no_forge') return { outcome: 'skipped', checkout, repository };
    if (answer.outcome === 'failed')
      return { outcome: 'failed', checkout, repository, fault: { source: 'forge', code: answer.code } };
    const own = answer.pullRequests.filter((each) => each.repository === repository);
    return { outcome: 'ok', checkout, repository, query, pullRequest: current(own) };
  }

  private async unlessSlow<T>({ uid }: Owner, otherwise: T, call: () => Promise<T>): Promise<T> {
    if ((this.slowCalls.get(uid) ?? 0) >= MAX_SLOW_CALLS) return otherwise;
    const started = performance.now();
    const result = await call();
    if (performance.now() - started > SLOW_MS) this.slowCalls.set(uid, (this.slowCalls.get(uid) ?? 0) + 1);
    return result;
  }

  private probe(owner: Owner, worktree: string): Promise<Marker> {
    const key = `${owner.uid} ${worktree}`;
    const marker =
      this.markers.get(key) ??
      this.unlessSlow<Marker>(owner, 'error', () =>
        this.lookups.around.probe(owner, markerOf(worktree)),
      ).catch(() => 'error' as const);
    this.markers.set(key, marker);
    return marker;
  }

  private remotesIn(
    { owner, project }: Thread,
    folder: string,
    role: 'checkout' | 'project',
  ): Promise<RemotesRead> {
    const isWorktree = folder !== project;
    const git = async (...args: GitCall['args']): Promise<GitResult> => {
      const started = performance.now();
      const result = await this.unlessSlow<GitResult>(owner, { outcome: 'timed_out' }, () =>
        this.lookups.around.git({ owner, folder, isWorktree, args }),
      );
      const ms = Math.round(performance.now() - started);
      this.span.children.push({ name: 'git', command: args[0], folder, role, outcome: result.outcome, ms });
      return result;
    };
    return this.lookups.remotes.get(`${owner.uid} ${isWorktree} ${folder}`, this, this.fresh, async () => {
      const listing = await git('remote', '-v');
      if (listing.outcome !== 'ok') return listing;
      const repositories = parseRemotes(listing.stdout);
      if (repositories.size < 2) return { outcome: 'ok', repositories, pushSettings: new Map() };
      const settings = await git('config', '--get-regexp', PUSH_SETTINGS);
      if (settings.outcome !== 'ok') return settings;
      const pairs = [...settings.stdout.matchAll(/^(\S+) (.*)$/gm)];
      const pushSettings = new Map(pairs.map(([, key = '', name = '']) => [key, name]));
      return { outcome: 'ok', repositories, pushSettings };
    });
  }

  private askForge(query: BranchQuery): Promise<ForgeAnswer> {
    return this.lookups.answers.get(JSON.stringify(query), this, this.fresh, async () => {
      const started = performance.now();
      const answer = await this.lookups.around.forge(query);
      const outcome = answer.outcome === 'failed' ? answer.code : answer.outcome;
      const ms = Math.round(performance.now() - started);
      this.span.children.push({
        name: 'forge',
        repository: query.repository,
        branch: query.branch,
        outcome,
        ms,
      });
      return answer;
    });
  }
}

/** An open pull request wins over every finished one. Otherwise it is the one that ended last. */
function current(pullRequests: PullRequest[]): PullRequest | null {
  const rank = ({ state, endedAt }: PullRequest): number =>
    state === 'open' ? Number.MAX_SAFE_INTEGER : Date.parse(endedAt ?? '') || 0;
  return pullRequests.sort((a, b) => rank(b) - rank(a) || b.number - a.number)[0] ?? null;
}
