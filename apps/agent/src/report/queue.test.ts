import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { enqueue, queuedReports } from './queue.js';

test.each([
  [{ reports: 10, bytes: 1000 }, [8, 9, 10, 11]],
  [{ reports: 3, bytes: 1000 }, [9, 10, 11]],
  [{ reports: 10, bytes: 10 }, [10, 11]],
])('under the limits %o the queue keeps the newest reports, in order', (limits, kept) => {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const counter of [8, 9, 10, 11]) enqueue(folder, counter, 'bytes', limits);
  expect(queuedReports(folder).map(({ counter }) => counter)).toEqual(kept);
});
