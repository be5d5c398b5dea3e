// Which checkout each worker reads, row by row, from the worker's own trace.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { chooseCheckout, SWEEP_EVERY_MS, type SweepSpan } from './index.js';
import { git, gitCalls, pull, workbench, type Workbench } from './workbench.fixture.js';

const unlinked = (bench: Workbench) => {
  bench.link();
  rmSync(join(bench.W, '.git'));
};
const cloned = ({ P, W }: Workbench) => {
  git(P, 'clone', '--template=', P, W);
  git(W, 'remote', 'set-url', 'origin', 'https://forge.example.com/acme/app');
};
const remoteRuns = (span: SweepSpan) =>
  gitCalls(span).flatMap(({ command, role, folder, outcome }) =>
    command === 'remote' && role === 'checkout' ? [[folder, outcome]] : [],
  );

describe.each(['discover', 'settle'] as const)('%s', (worker) => {
  test.each([
    ['R1: a worktree whose marker is gone gives way to the project', unlinked, 'P'],
    ['R2: a worktree that does not exist gives way to the project', () => {}, 'P'],
    ['R3: a linked worktree is the checkout', (bench: Workbench) => bench.link(), 'W'],
    ['R4: a separate clone is the checkout', cloned, 'W'],
  ] as const)('%s', async (_, arrange, expected) => {
    const bench = workbench();
    arrange(bench);
    bench.pulls.x = [pull(41, 'merged')];
    const thread = bench.add({ worktree: bench.W });
    const span = await bench[worker]();

    expect(new Set(remoteRuns(span).map(String))).toEqual(new Set([`${bench[expected]},ok`]));
    expect(gitCalls(span).some(({ folder }) => folder === bench.W)).toBe(expected === 'W');
    expect(thread()).toMatchObject({ checkout: bench[expected], pullRequest: { number: 41 } });
    expect(thread().settledBy).toBe(worker === 'settle' ? 'merged' : null);
  });

  test('R5: with no worktree path it is the project, and the disk is not probed', async () => {
    const bench = workbench();
    let probes = 0;
    bench.sources.probe = async () => (probes++, 'present');
    bench.add();
    expect(remoteRuns(await bench[worker]())).toEqual([[bench.P, 'ok']]);
    expect(chooseCheckout({ project: bench.P, worktree: null }, () => (probes++, 'present'))).toBe(bench.P);
    expect(probes).toBe(0);
  });

  test('a stale marker is a git failure, even inside the project', async () => {
    const bench = workbench();
    const worktree = join(bench.P, 'nested');
    mkdirSync(join(worktree, '.git'), { recursive: true });
    bench.add({ worktree });
    expect(remoteRuns(await bench[worker]())).toEqual([[worktree, 'not_a_repository']]);
  });
});

test('R6: after a restart, an untouched thread with no remotes stays open through three sweeps', async () => {
  const bench = workbench();
  unlinked(bench);
  git(bench.P, 'remote', 'remove', 'origin');
  const thread = bench.add({ worktree: bench.W });
  await bench.settle();

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const sweeps: SweepSpan[] = [];
  await new Promise<void>((resolve, reject) => {
    const workers = bench.start((span) => {
      sweeps.push(span);
      if (span.name !== 'settlement') return;
      setImmediate(() => (sweeps.length === 6 ? resolve(stop()) : vi.advanceTimersByTime(SWEEP_EVERY_MS)));
    });
    const stop = workers.start(reject);
  });

  const settlements = sweeps.filter(({ name }) => name === 'settlement');
  expect(settlements.map(({ trigger }) => trigger)).toEqual(['start', 'periodic', 'periodic']);
  expect(sweeps.flatMap(remoteRuns)).toEqual([[bench.P, 'ok']]);
  expect(sweeps.flatMap(({ warnings }) => warnings)).toEqual([]);
  expect([thread().settledAt, bench.asked]).toEqual([null, []]);
});

describe('harness tests, with the probe error injected', () => {
  test('R7a: when git fails in the worktree, the project does not answer for it', async () => {
    const bench = workbench();
    unlinked(bench);
    bench.pulls.x = [pull(41, 'merged')];
    const thread = bench.add({ worktree: bench.W });
    bench.failProbes();
    expect(remoteRuns(await bench.settle())).toEqual([[bench.W, 'not_a_repository']]);
    expect(thread().settledAt).toBeNull();
  });

  test('R7b: a stored merged pull request gives way to an open one, looked up fresh from the worktree', async () => {
    const bench = workbench();
    bench.link();
    bench.pulls.x = [pull(41, 'merged')];
    const thread = bench.add({ worktree: bench.W });
    await bench.discover();
    expect(thread().pullRequest?.number).toBe(41);
    bench.pulls.x.push(pull(42, 'open'));
    bench.failProbes();
    const span = await bench.settle();
    expect(remoteRuns(span)).toEqual([[bench.W, 'ok']]);
    expect(span.children.filter(({ name }) => name === 'forge')).toHaveLength(1);
    expect(thread().settledAt).toBeNull();
  });

  test('R7c: with a valid marker, a merged pull request settles the thread exactly once', async () => {
    const bench = workbench();
    bench.link();
    bench.pulls.x = [pull(41, 'merged')];
    const thread = bench.add({ worktree: bench.W, pullRequest: pull(41, 'merged') });
    await Promise.all([bench.settle(), bench.settle()]);
    await bench.settle();
    expect([thread().settledBy, bench.settles]).toEqual(['merged', 1]);
  });

  test('R8a: discovery looks a branch up from the worktree, with no warning', async () => {
    const bench = workbench();
    bench.link();
    bench.pulls.x = [pull(42, 'open')];
    const thread = bench.add({ worktree: bench.W });
    bench.failProbes();
    const span = await bench.discover();
    expect([remoteRuns(span)[0], span.warnings]).toEqual([[bench.W, 'ok'], []]);
    expect(thread().pullRequest?.number).toBe(42);
  });

  test('R8b: discovery clears the old link of a thread with no branch, with no git call', async () => {
    const bench = workbench();
    const thread = bench.add({ worktree: bench.W, branch: null, pullRequest: pull(41, 'open') });
    bench.failProbes();
    expect((await bench.discover()).children).toEqual([]);
    expect(thread()).toMatchObject({ pullRequest: null, checkout: bench.W });
  });
});
