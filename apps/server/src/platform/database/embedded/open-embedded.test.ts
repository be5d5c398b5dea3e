import { fsyncSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Log } from '../../log.js';
import type { Database } from '../database.js';
import { openEmbedded } from './open-embedded.js';

// The real calls still run; they are only counted.
vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return { ...fs, fsyncSync: vi.fn<typeof fsyncSync>(fs.fsyncSync) };
});

const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
let database: Database;
const query = (text: string, values?: unknown[]) => database.manager.query(text, values);

beforeAll(async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  database = await openEmbedded(folder, [], new Log('error'));
  await query('CREATE TABLE counter (n integer PRIMARY KEY); INSERT INTO counter VALUES (0)');
}, 120_000);
afterAll(async () => {
  await database?.close();
  rmSync(folder, { recursive: true });
});

test('concurrent transactions do not interleave, and a failed one leaves the session usable', async () => {
  const increment = (fail: boolean) =>
    database.transaction(async () => {
      const [{ n }] = await query('SELECT n FROM counter');
      await query('UPDATE counter SET n = $1', [n + 1]);
      if (fail) await query('INSERT INTO counter VALUES ($1)', [n + 1]);
    });
  await Promise.allSettled(Array.from({ length: 30 }, (_, index) => increment(index % 3 === 0)));
  await expect(query('SELECT $1::integer', ['x'])).rejects.toThrow('invalid input');
  expect(await query('SELECT n FROM counter')).toEqual([{ n: 20 }]);
});

test('a commit is synced to disk before it is acknowledged', async () => {
  const syncs = () => vi.mocked(fsyncSync).mock.calls.length;
  const beforeCommit = await database.transaction(async () => {
    await query('UPDATE counter SET n = n + 1');
    return syncs();
  });
  expect(syncs()).toBeGreaterThan(beforeCommit);
});

test('checkpoints and vacuums run on a timer', async () => {
  const state = async () =>
    (
      await query(
        'SELECT checkpoint_lsn, reltuples FROM pg_control_checkpoint(), pg_class WHERE relname = $1',
        ['counter'],
      )
    )[0];
  const before = await state();
  expect(before.reltuples).toBe(-1);
  vi.advanceTimersByTime(3_600_000);
  await vi.waitFor(async () => expect((await state()).reltuples).toBe(1), 50_000);
  expect((await state()).checkpoint_lsn).not.toBe(before.checkpoint_lsn);
});
