// The workers on real repositories and real git, with a forge, a store and a clock in memory.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import {
  applyChanges,
  newThread,
  probeAs,
  runGit,
  Workers,
  type BranchQuery,
  type ForgeAnswer,
  type PullRequest,
  type SettlePolicy,
  type LookupSources,
  type SweepSpan,
  type Thread,
} from './index.js';

export const REPOSITORY = 'forge.example.com/acme/app';
export const BEGAN = '2030-01-01T12:00:00.000Z';
export const OWNER = { uid: process.getuid!(), gid: process.getgid!() };

export function git(folder: string, ...args: string[]) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  execFileSync('git', [...identity, '-C', folder, ...args], {
    env: { PATH: process.env.PATH },
    stdio: 'pipe',
  });
}

export function pull(
  number: number,
  state: PullRequest['state'],
  endedAt = '2030-01-01T13:00:00.000Z',
): PullRequest {
  return {
    repository: REPOSITORY,
    number,
    url: `https://${REPOSITORY}/pull/${number}`,
    state,
    endedAt: state === 'open' ? null : endedAt,
  };
}

export function gitCalls({ children }: SweepSpan) {
  return children.filter((span) => span.name === 'git');
}

export function workbench() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'lockstep-')));
  chmodSync(top, 0o755);
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  const [P, W] = [join(top, 'project'), join(top, 'worktree')];
  git(top, 'init', '--template=', '-b', 'main', P);
  git(P, 'commit', '--allow-empty', '-m', 'First');
  git(P, 'remote', 'add', 'origin', 'git@forge.example.com:acme/app.git');

  const threads: Thread[] = [];
  const sources: LookupSources = {
    now: () => bench.now,
    probe: probeAs,
    git: ({ isWorktree, ...call }) => runGit({ ...call, ceiling: isWorktree ? dirname(call.folder) : top }),
    forge: async (query): Promise<ForgeAnswer> => {
      bench.asked.push(query);
      return { outcome: 'ok', pullRequests: [...(bench.pulls[query.branch] ?? [])] };
    },
  };
  const start = (onSweep?: (span: SweepSpan) => void) =>
    new Workers({
      sources,
      onSweep,
      terms: async () => ({ policy: bench.policy, isBusy: ({ id }) => bench.busy.includes(id) }),
      store: {
        all: () => [...threads],
        async apply(changes) {
          const changed = applyChanges(threads, changes);
          bench.settles += changed.filter(({ settledAt }) => settledAt !== null).length;
          return changed;
        },
      },
    });
  const bench = {
    top,
    P,
    W,
    threads,
    sources,
    now: new Date('2030-01-02T12:00:00.000Z'),
    pulls: {} as Record<string, PullRequest[]>,
    asked: [] as BranchQuery[],
    policy: {} as SettlePolicy,
    busy: [] as string[],
    settles: 0,
    /** New workers with empty caches, as after a restart. */
    start,
    workers: start(),
    discover: () => bench.workers.discover({ trigger: 'test' }),
    settle: () => bench.workers.settle({ trigger: 'test' }),
    /** Returns a function that gives the thread as it then stands. */
    add: (fields: Partial<Thread> = {}) => {
      const place = { project: P, worktree: null, branch: 'x', ...fields };
      const count = threads.push({
        ...newThread(String(threads.length), OWNER, place, new Date(BEGAN)),
        ...fields,
      });
      return () => threads[count - 1]!;
    },
    link: () => git(P, 'worktree', 'add', '-b', 'x', W),
    failProbes() {
      sources.probe = () => Promise.reject(Object.assign(new Error('Permission denied'), { code: 'EACCES' }));
    },
    pass(ms: number) {
      bench.now = new Date(bench.now.getTime() + ms);
    },
  };
  return bench;
}
export type Workbench = ReturnType<typeof workbench>;
