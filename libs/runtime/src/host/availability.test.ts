import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkSandbox } from './availability.js';

test('the canary passes with the real programs, and fails when one of them is broken', async () => {
  expect(await checkSandbox()).toEqual({ available: true });
  expect(await checkSandbox({ socatPath: '/bin/false' })).toMatchObject({ cause: 'canary-failed' });
});

test('programs in a folder that a command can write do not count, and their packages are named', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'bwrap'), '#!/bin/sh\n', { mode: 0o755 });
  expect(await checkSandbox({ path: folder, writable: [folder] })).toMatchObject({
    cause: 'missing-program',
    fix: expect.stringContaining('install bubblewrap socat ripgrep'),
  });
  expect(await checkSandbox({ path: `${folder}:/usr/bin`, writable: [folder] })).toEqual({ available: true });
});
