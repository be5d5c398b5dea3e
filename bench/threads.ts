// A sweep of 1,000 threads in 50 checkouts, with the agent's own store and real git. The forge answers from memory.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { newThread, type ForgeAnswer } from '@lockstep/threads';
import { Root } from '../apps/agent/src/host/root.js';
import { keepSpoolFolders } from '../apps/agent/src/state/spool/folders.js';
import { editThreads } from '../apps/agent/src/threads/edit.js';
import { readThreads } from '../apps/agent/src/state/threads.js';
import { workersFor } from '../apps/agent/src/threads/workers.js';

const [THREADS, CHECKOUTS, TARGET_MS] = [1000, 50, 2000];

const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
chmodSync(folder, 0o755);
const git = (...args: string[]): unknown =>
  execFileSync(
    'git',
    ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', '-C', folder, ...args],
    {
      stdio: 'pipe',
    },
  );
try {
  git('init', 'project');
  git('-C', 'project', 'commit', '--allow-empty', '-m', 'First');
  git('-C', 'project', 'remote', 'add', 'origin', 'git@forge.example.com:acme/app.git');
  for (let n = 0; n < CHECKOUTS; n++) git('-C', 'project', 'worktree', 'add', '-b', `b${n}`, `../w${n}`);

  const root = Root.open(folder);
  keepSpoolFolders(root);
  const owner = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
  await editThreads(root, (threads) => {
    for (let n = 0; n < THREADS; n++) {
      const place = { project: '/project', worktree: `/w${n % CHECKOUTS}`, branch: `b${n % CHECKOUTS}` };
      threads.push(newThread(randomUUID(), owner, place, new Date()));
    }
  });

  let [lookups, aheadMs] = [0, 0];
  const workers = workersFor(root, undefined, undefined, {
    now: () => new Date(Date.now() + aheadMs),
    forge({ repository, branch }): Promise<ForgeAnswer> {
      lookups++;
      const pullRequest = { repository, number: 1, url: branch, state: 'open', endedAt: null } as const;
      return Promise.resolve({ outcome: 'ok', pullRequests: [pullRequest] });
    },
  });
  // The warm sweep is the next minute's: git's answers are cached, and the forge's are not.
  for (const trigger of ['cold', 'warm']) {
    lookups = 0;
    const started = performance.now();
    const spans = await workers.sweep({ trigger });
    const ms = Math.round(performance.now() - started);
    const gitCalls = spans.flatMap(({ children }) => children).filter(({ name }) => name === 'git').length;
    const linked = readThreads(root).filter(({ pullRequest }) => pullRequest).length;
    console.log(`${trigger}: ${ms} ms, ${lookups} lookups, ${gitCalls} git calls, ${linked} threads linked`);
    if (lookups !== CHECKOUTS || linked !== THREADS || (trigger === 'warm' && ms >= TARGET_MS))
      process.exitCode = 1;
    aheadMs += 60_000;
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
