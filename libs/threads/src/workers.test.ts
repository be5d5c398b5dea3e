import { describe, expect, test } from 'vitest';
import { repositoryOf, type Thread } from './index.js';
import { BEGAN, git, gitCalls, pull, REPOSITORY, workbench } from './workbench.fixture.js';

const sweep = { trigger: 'test' };

describe('with branches and pull requests', () => {
  test('after the remote branch is deleted the pull request is still found, and the thread stays settled', async () => {
    const bench = workbench();
    git(bench.P, 'update-ref', 'refs/remotes/origin/x', 'HEAD');
    git(bench.P, 'branch', '--track', 'x', 'origin/x');
    git(bench.P, 'update-ref', '-d', 'refs/remotes/origin/x');
    bench.pulls.x = [pull(1, 'merged')];
    const thread = bench.add();
    await bench.workers.sweep(sweep);
    bench.pulls.x = [];
    await bench.start().sweep(sweep);
    expect(thread()).toMatchObject({ settledBy: 'merged', pullRequest: { number: 1 } });
  });

  test('a pull request that ended before the thread began, or before the user last acted, does not settle it', async () => {
    const bench = workbench();
    bench.pulls.x = [pull(1, 'merged')];
    const later = '2030-01-01T13:00:01.000Z';
    const threads = [bench.add({ createdAt: later }), bench.add({ actedAt: later }), bench.add()];
    await bench.workers.sweep(sweep);
    expect(threads.map((thread) => thread().settledBy)).toEqual([null, null, 'merged']);
  });

  test('a branch that tracks main is looked up by its own name', async () => {
    const bench = workbench();
    git(bench.P, 'update-ref', 'refs/remotes/origin/main', 'HEAD');
    git(bench.P, 'worktree', 'add', '-b', 'x', bench.W, 'origin/main');
    bench.pulls = { main: [pull(1, 'merged')], x: [pull(2, 'open')] };
    const thread = bench.add({ worktree: bench.W });
    await bench.workers.sweep(sweep);
    expect(thread()).toMatchObject({ settledAt: null, pullRequest: { number: 2 } });
  });

  test('a thread keeps its branch when the checkout moves back to main', async () => {
    const bench = workbench();
    git(bench.P, 'switch', '-c', 'x');
    bench.pulls = { main: [pull(1, 'merged')], x: [pull(2, 'open')] };
    const thread = bench.add();
    await bench.discover();
    git(bench.P, 'switch', 'main');
    await bench.start().sweep(sweep);
    expect(thread()).toMatchObject({ branch: 'x', settledAt: null, pullRequest: { number: 2 } });
  });

  test('when one pull request merges, only its own threads settle', async () => {
    const bench = workbench();
    bench.pulls = { x: [pull(1, 'merged')], y: [pull(2, 'open')], z: [pull(3, 'closed')] };
    const threads = ['x', 'x', 'y', 'z', 'none'].map((branch) => bench.add({ branch }));
    await bench.workers.sweep(sweep);
    expect(threads.map((thread) => thread().settledBy)).toEqual(['merged', 'merged', null, 'closed', null]);
  });
});

describe('discovery', () => {
  test('threads share a lookup, ended ones are skipped, and git is cached apart from the forge', async () => {
    const bench = workbench();
    for (const fields of [{}, {}, { branch: 'a', archivedAt: BEGAN }, { branch: 's', settledAt: BEGAN }])
      bench.add(fields);
    const calls = async (ms: number) => {
      bench.pass(ms);
      return (await bench.workers.sweep(sweep)).flatMap(({ children }) => children.map(({ name }) => name));
    };
    expect(await calls(0)).toEqual(['git', 'forge']);
    expect(await calls(1000)).toEqual([]);
    expect(await calls(60_000)).toEqual(['forge']);
    expect(await calls(240_000)).toEqual(['git', 'forge']);
    bench.threads[0] = { ...bench.threads[0]!, lookupDue: 'fresh' };
    expect(await calls(0)).toEqual(['git', 'forge']);
  });

  test("only a pull request of the project's repository counts", async () => {
    const bench = workbench();
    git(bench.P, 'clone', '--template=', bench.P, bench.W);
    git(bench.W, 'remote', 'set-url', 'origin', 'git@forge.example.com:other/app.git');
    bench.pulls = {
      x: [pull(1, 'merged')],
      y: [{ ...pull(2, 'merged'), repository: 'forge.example.com/other/app' }],
    };
    const threads = [bench.add({ worktree: bench.W }), bench.add({ branch: 'y' }), bench.add()];
    await bench.workers.sweep(sweep);
    expect(threads.map((thread) => thread().pullRequest?.number)).toEqual([undefined, undefined, 1]);
  });

  test("in a fork's clone it asks the upstream about the fork's branch", async () => {
    const bench = workbench();
    git(bench.P, 'remote', 'rename', 'origin', 'upstream');
    git(bench.P, 'remote', 'add', 'origin', 'https://forge.example.com/ada/app');
    git(bench.P, 'config', 'branch.y.pushRemote', 'upstream');
    for (const branch of ['x', 'y']) bench.add({ branch });
    await bench.discover();
    expect(bench.asked).toEqual([
      { repository: REPOSITORY, head: 'forge.example.com/ada/app', branch: 'x' },
      { repository: REPOSITORY, head: REPOSITORY, branch: 'y' },
    ]);
  });

  test('no link is written when the remote changes during the lookup', async () => {
    const bench = workbench();
    const thread = bench.add();
    bench.sources.forge = async () => {
      git(bench.P, 'remote', 'set-url', 'origin', 'git@forge.example.com:other/app.git');
      return { outcome: 'ok', pullRequests: [pull(1, 'open')] };
    };
    await bench.discover();
    expect(thread().pullRequest).toBeNull();
  });

  test('an open pull request replaces a finished one', async () => {
    const bench = workbench();
    bench.pulls.x = [pull(1, 'merged'), pull(2, 'open'), pull(3, 'closed')];
    const thread = bench.add({ pullRequest: pull(1, 'merged') });
    await bench.discover();
    expect(thread().pullRequest?.number).toBe(2);
  });

  test("one group's failure is logged and stops no other", async () => {
    const bench = workbench();
    const threads = [bench.add({ branch: 'bad' }), bench.add({ project: bench.W }), bench.add()];
    bench.sources.forge = async ({ branch }) => {
      if (branch === 'bad') throw new Error('Broken');
      return { outcome: 'ok', pullRequests: [pull(1, 'open')] };
    };
    const { warnings } = await bench.discover();
    expect(warnings.sort()).toEqual([
      `${bench.P} on bad: Broken`,
      `${bench.W} on x: git failed (missing_folder).`,
    ]);
    expect(threads[2]!().pullRequest?.number).toBe(1);
  });
});

describe('settlement', () => {
  test('leaves alone each thread that is held open', async () => {
    const bench = workbench();
    bench.pulls.x = [pull(1, 'merged')];
    bench.policy = { settleAfterDays: 1 };
    const holds: Partial<Thread>[] = [
      { archivedAt: BEGAN },
      { pinned: true },
      { snoozedUntil: '2031-01-01T00:00:00.000Z' },
      { autoSettle: false },
      { override: 'active' },
      { id: 'busy' },
    ];
    bench.busy = ['busy'];
    const [held, snoozeOver] = [holds.map(bench.add), bench.add({ snoozedUntil: BEGAN })];
    await bench.settle();
    expect(held.filter((thread) => thread().settledAt !== null)).toEqual([]);
    expect(snoozeOver().settledAt).not.toBeNull();
  });

  test("decides inactivity without git, by the project's settings over the organisation's", async () => {
    const bench = workbench();
    bench.pulls.x = [pull(1, 'merged')];
    bench.policy = {
      settleAfterDays: 1,
      projects: { [REPOSITORY]: { settleAfterDays: null, settleOnMerge: false } },
    };
    const threads = [bench.add(), bench.add({ repository: REPOSITORY })];
    expect(gitCalls(await bench.settle())).toEqual([]);
    expect(threads.map((thread) => thread().settledBy)).toEqual(['inactivity', null]);
  });

  test('a forge failure never settles, and is reported apart from the git success', async () => {
    const bench = workbench();
    const thread = bench.add({ pullRequest: pull(1, 'merged') });
    const { forge } = bench.sources;
    bench.sources.forge = async () => ({ outcome: 'failed', code: 'rate_limited' });
    const [, { children }] = (await bench.workers.sweep(sweep)) as [any, any];
    expect(children).toMatchObject([
      { name: 'git', outcome: 'ok' },
      { name: 'forge', outcome: 'rate_limited' },
    ]);
    expect(thread()).toMatchObject({ settledAt: null, fault: { source: 'forge', code: 'rate_limited' } });
    bench.sources.forge = forge;
    await bench.settle();
    expect(thread().settledBy).toBe('merged');
  });

  test('a settle is refused when the thread changed during the lookup', async () => {
    const bench = workbench();
    const [changed, untouched] = [bench.add(), bench.add()];
    bench.sources.forge = async () => {
      bench.threads[0] = { ...changed(), version: changed().version + 1 };
      return { outcome: 'ok', pullRequests: [pull(1, 'merged')] };
    };
    await bench.settle();
    expect([changed().settledBy, untouched().settledBy]).toEqual([null, 'merged']);
  });
});

test.each([
  'git@forge.example.com:acme/app.git',
  'forge.example.com:/Acme/App',
  'ssh://git@forge.example.com:2222/acme/app.git/',
  'https://ada:s3cr%40t@Forge.example.com/acme/app.git',
  'https://oauth2:a@b@forge.example.com:8443/acme/app?token=x',
  'git://forge.example.com/acme/app',
])('the remote %s names its repository and no credential', (remote) => {
  expect(repositoryOf(remote)).toBe(REPOSITORY);
});

test.each([
  '/srv/acme/app.git',
  '../a/b',
  'file://host/acme/app',
  'C:/acme/app',
  'ext::sh a/b',
  'host:app',
  'host:../a/b',
  'https://host/a/b%2Fc',
  '',
])('the remote "%s" names no repository', (remote) => expect(repositoryOf(remote)).toBeNull());
