import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkClientSandbox, checkSandbox } from './availability.js';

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

test.each([checkSandbox, checkClientSandbox])(
  'a bubblewrap that starts but stops the seccomp helper is no sandbox, unless commands need no helper (%#)',
  async (check) => {
    const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const bwrapWith = (flag: string) => {
      writeFileSync(join(folder, `bwrap${flag}`), `#!/bin/sh\nexec bwrap ${flag} "$@"\n`, { mode: 0o755 });
      return join(folder, `bwrap${flag}`);
    };
    expect(await check({ bwrapPath: bwrapWith('') })).toEqual({ available: true });
    const bwrapPath = bwrapWith('--disable-userns');
    expect(await check({ bwrapPath })).toMatchObject({
      cause: 'seccomp-helper-stopped',
      reason: expect.stringMatching(/apply-seccomp: .*AppArmor profile bwrap-userns-restrict/),
      fix: expect.stringContaining('apparmor_parser'),
    });
    expect(await check({ bwrapPath, allowAllUnixSockets: true })).toEqual({ available: true });
  },
);
