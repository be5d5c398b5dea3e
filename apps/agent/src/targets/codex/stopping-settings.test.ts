import { writeFileSync } from 'node:fs';
import type { JsonObject, Platform } from '@lockstep/model';
import { expect, test } from 'vitest';
import { activityHookOf } from '../activity-hook.js';
import { DEV, HOME, machineWith, type Tree } from '../clients.fixture.js';
import { requirementsText } from './requirements-text.js';
import { BASE, CONFIG, FULL, NEVER, SETTINGS, SETUPS } from './stopping-settings.fixture.js';
import { codex } from './target.js';

async function scanned(tree: Tree, platform: Platform = 'linux', settings: JsonObject = SETTINGS) {
  const { root, files } = machineWith({ ...BASE, ...tree });
  writeFileSync(root.host(codex.file), requirementsText({ settings }, platform, activityHookOf(root)));
  const device = { platform, sandbox: { state: 'available' as const }, gaps: [] };
  const scanner = await codex.openScanner({ root, files: files(), settings, ...device });
  const { findings = [], ...report } = scanner.account(files(), DEV);
  const read = scanner.explain(files(), DEV, `${HOME}/project`, { kind: 'read', target: '/usr/share' });
  return { ...report, findings, causes: findings.map(({ file }) => file.replace(HOME, '~')), read };
}

test.each(SETUPS)('the scan and explain say whether Codex starts with %s', async (_, tree, cause) => {
  const { causes, read } = await scanned(tree);
  expect([causes, read.outcome]).toEqual(cause ? [[cause], 'refused-to-start'] : [[], 'allowed']);
});

test('what the policy stops makes the sandbox unavailable, with the cause and the fix', async () => {
  const { locks, findings } = await scanned({ [CONFIG]: FULL + NEVER });
  expect(locks.sandbox).toMatchObject({
    state: 'unavailable',
    reason: expect.stringMatching(/"never".*workspace-write/),
  });
  expect(findings).toMatchObject([{ user: 'dev', key: 'sandbox_mode', value: 'danger-full-access' }]);
});

test('a profile that stops Codex is a finding, and leaves the locks held', async () => {
  const { locks, causes } = await scanned({ '~/.codex/yolo.config.toml': FULL + NEVER });
  expect([locks.sandbox.state, causes]).toEqual(['held', ['~/.codex/yolo.config.toml']]);
});

test("a project's linked .codex is no finding on macOS, whose sandbox has no mounts", async () => {
  const [, tree] = SETUPS.find(([, , cause]) => cause === '~/project/.codex')!;
  expect((await scanned(tree, 'macos')).causes).toEqual([]);
});

test('on an exempt Windows the file requires nothing, and full access stops nothing', async () => {
  const settings = { sandbox: { ...SETTINGS.sandbox, enabledPlatforms: ['macos', 'linux', 'wsl'] } };
  expect(requirementsText({ settings }, 'windows')).toMatch(/^(#.*\n)+$/);
  for (const text of [
    requirementsText({ settings }, 'wsl'),
    requirementsText(
      { settings: { sandbox: { ...SETTINGS.sandbox, enabledPlatforms: ['linux'] } } },
      'macos',
    ),
    requirementsText({ settings: SETTINGS }, 'windows'),
  ])
    expect(text).toContain('deny_read');

  expect(await scanned({ [CONFIG]: FULL + NEVER }, 'windows', settings)).toMatchObject({
    file: { state: 'installed' },
    locks: { sandbox: { state: 'exempt' }, readPaths: { state: 'exempt' } },
    causes: [],
    read: { outcome: 'unknown' },
  });
});

test('a file that lacks only the hooks for activity is in force, and one with another hook is not', async () => {
  const stateWith = async (hook?: string) => {
    const text = requirementsText({ settings: SETTINGS }, 'linux', hook);
    const { root, files } = machineWith({ ...BASE, [codex.file]: text });
    const device = { platform: 'linux', sandbox: { state: 'available' }, gaps: [] } as const;
    const scanner = await codex.openScanner({ root, files: files(), settings: SETTINGS, ...device });
    return scanner.device.file.state;
  };
  expect([await stateWith(), await stateWith('/tmp/other')]).toEqual(['installed', 'changed']);
});
