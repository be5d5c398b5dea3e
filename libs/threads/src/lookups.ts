// From a thread to its branch's pull request, for both workers.
import { chooseCheckout, markerOf, type Marker } from './checkout.js';
import type { GitCall, GitFailure, GitResult } from './git.js';
import { Memo } from './memo.js';
import { baseOf, headOf, parseRemotes, type Remotes } from './remote.js';
import type { Fault, Owner, PullRequest, Thread } from './thread.js';
import type { SweepSpan } from './sweep.js';

const GIT_CACHE_MS = 5 * 60_000;
/** Shorter than the minute between sweeps, so that each sweep asks again and both workers share its answer. */
const FORGE_CACHE_MS = 45_000;
/** After this many slow calls in a batch, an owner's other reads fail at once, so that nobody holds up a sweep. */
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
  /** No forge is set up for the repository. This is not a fault. */
  | { outcome: 'no_forge' }
  | { outcome: 'failed'; code: string };

export interface LookupSources {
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
  /** The checkout has no repository to look up, or no forge is set up for it. */
  | { outcome: 'skipped'; repository: string | null }
  | { outcome: 'failed'; repository?: string; fault: Fault }
);

type RemotesRead = ({ outcome: 'ok' } & Remotes) | { outcome: GitFailure };

/** The caches, which outlive a sweep. */
export class Lookups {
  readonly remotes: Memo<RemotesRead>;
  readonly answers: Memo<ForgeAnswer>;

  constructor(readonly sources: LookupSources) {
    this.remotes = new Memo(GIT_CACHE_MS, () => sources.now());
    this.answers = new Memo(FORGE_CACHE_MS, () => sources.now());
  }

  /** Within a batch each question is asked once. A `fresh` batch uses no answer from before it began. */
  batch(span: SweepSpan, fresh: boolean): LookupBatch {
    this.remotes.prune();
    this.answers.prune();
    return new LookupBatch(this, span, fresh);
  }
}

export class LookupBatch {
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

  /** Works out from git what to ask the forge. `query` is null if the checkout is not of the project's repository. */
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
        this.lookups.sources.probe(owner, markerOf(worktree)),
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
        this.lookups.sources.git({ owner, folder, isWorktree, args }),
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
      const answer = await this.lookups.sources.forge(query);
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
