import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Thread } from '@lockstep/threads';
import { expect, onTestFinished, test } from 'vitest';
import { startOf } from '../host/processes.js';
import { Root } from '../host/root.js';
import { keepSpoolFolders } from '../state/spool/folders.js';
import { EXCEPTION_HOOKS } from './exception-hooks.js';
import { THREAD_HANDLERS } from './handlers.js';

const [ADA, BO] = [41_001, 41_002];
const PLACE = { project: '/app', worktree: null, branch: null };

function device() {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
  const hooks = { ...EXCEPTION_HOOKS };
  onTestFinished(() => {
    Object.assign(EXCEPTION_HOOKS, hooks);
    rmSync(folder, { recursive: true });
  });
  const root = Root.open(folder);
  keepSpoolFolders(root);
  return async (uid: number, name: string, body: unknown = null, at = new Date(0)): Promise<any> =>
    THREAD_HANDLERS.find(({ kind }) => kind === `thread.${name}`)!.handle(root, {
      id: '',
      asker: { uid, gid: uid },
      at,
      body,
    });
}

test("one user can neither see nor change another's thread", async () => {
  const ask = device();
  EXCEPTION_HOOKS.settlePolicy = async () => ({ settleAfterDays: 1 });
  const { id } = await ask(ADA, 'add', PLACE);
  const settle = { thread: id, edit: { action: 'settle' } };
  const run = { thread: id, pid: 1, started: '', since: new Date().toISOString(), ended: false };

  expect(await ask(BO, 'list')).toEqual([]);
  expect(await ask(BO, 'sweep')).toMatchObject({ swept: 0, settled: [] });
  await expect(ask(BO, 'edit', settle)).rejects.toMatchObject({ code: 'not-found' });
  await expect(ask(BO, 'run', run)).rejects.toMatchObject({ code: 'not-found' });
  expect((await ask(BO, 'add', PLACE)).id).not.toBe(id);
  expect(await ask(ADA, 'add', PLACE)).toMatchObject({ id, version: 1 });
  expect(await ask(ADA, 'edit', settle)).toMatchObject({ settledBy: 'hand' });
});

test('a run and a waiting request hold a thread open, its end is told once, and unsettling keeps it open', async () => {
  const ask = device();
  const { id } = await ask(ADA, 'add', PLACE);
  const [waiting, told] = [new Set([id]), [] as Thread[]];
  EXCEPTION_HOOKS.settlePolicy = async () => ({ settleAfterDays: 1 });
  EXCEPTION_HOOKS.waitingThreads = async () => waiting;
  EXCEPTION_HOOKS.onSettled = async (_, threads) => void told.push(...threads);
  const settled = async () => (await ask(ADA, 'sweep')).settled;
  const run = { thread: id, pid: process.pid, since: new Date(0).toISOString(), ended: false };

  expect(await settled()).toEqual([]);
  waiting.clear();
  await ask(ADA, 'run', { ...run, started: startOf(process.pid) });
  expect(await settled()).toEqual([]);
  await ask(ADA, 'run', { ...run, started: 'an earlier process' });
  expect(await settled()).toEqual([id]);

  const reopened = await ask(ADA, 'edit', { thread: id.slice(0, 4), edit: { action: 'unsettle' } });
  expect(reopened).toMatchObject({ settledAt: null, endedAt: told[0]!.endedAt, lookupDue: 'fresh' });
  expect(await settled()).toEqual([]);
  expect(told).toMatchObject([{ id, settledBy: 'inactivity', endedAt: expect.any(String) }]);
});
