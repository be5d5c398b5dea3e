import { chmodSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { compilePolicies } from '@lockstep/policy';
import { decodeJwt } from 'jose';
import { expect, onTestFinished, test } from 'vitest';
import { MANAGED_FILE, STATE_FOLDER } from '../support/device.js';
import { FOUR_LOCKS, HARDENED_STATES, statesOf, workstation } from '../support/workstation.js';

const FILE = '/etc/codex/requirements.toml';
const targets = ['claude-code', 'codex'];
const FOREIGN = 'allowed_sandbox_modes = ["read-only"]\n';
const all = (state: string) => ({
  sandbox: state,
  domains: state,
  readPaths: state,
  failIfUnavailable: state,
});

function machine() {
  const device = workstation();
  onTestFinished(() => device.remove());
  return { ...device, has: (path: string) => existsSync(device.path(path)) };
}

test('the daemon repairs the file, even without its mark, and removes it when the target is dropped', async () => {
  const device = machine();
  const authority = await device.enrollUnder('standard', FOUR_LOCKS, { targets });
  const installed = device.read(FILE);
  expect(installed).toContain('"corp.test" = "allow"');
  expect(decodeJwt((await authority.offer()).revision!).requires).toEqual(['codex', 'extensions']);
  expect(statesOf(authority.reports.at(-1)!.runtimes!.codex!)).toEqual(all('observed'));

  const daemon = device.startAgent(['daemon']);
  onTestFinished(async () => {
    await daemon.stop();
  });
  await daemon.prints(/revision 1 is installed/);
  for (const [code, tamper] of [
    ['codex-file-edited', () => device.write(FILE, FOREIGN)],
    ['codex-file-deleted', () => rmSync(device.path(FILE))],
  ] as const) {
    tamper();
    await authority.reportWhere(({ incidents }) => incidents.some((each) => each.code === code));
    expect(device.read(FILE)).toBe(installed);
  }
  expect(device.read(`${STATE_FOLDER}/private/displaced-requirements.toml`)).toBe(FOREIGN);

  const text = JSON.stringify({ name: 'test', settings: FOUR_LOCKS });
  await authority.publishContent(compilePolicies([{ file: 'test.json', text }], []).policies[0]!.content);
  expect((await authority.reportWhere(({ policy }) => policy?.revision === 2)).runtimes).toBeUndefined();
  expect(device.has('/etc/codex')).toBe(false);
});

test("someone else's file is reported, and outlasts an uninstall", async () => {
  const device = machine();
  device.write(FILE, FOREIGN);
  await device.enrollUnder('standard', FOUR_LOCKS, { targets });
  const status = await device.status();
  expect(status).toMatchObject({
    verdict: 'non-compliant',
    runtimes: { codex: { file: { state: 'foreign' } } },
  });
  expect([statesOf(status), statesOf(status.runtimes.codex)]).toEqual([HARDENED_STATES, all('broken')]);
  expect((await device.agent(['status'])).stdout).toContain('was not written by Lockstep');
  expect(JSON.parse((await device.agent(['status', '--format', 'intune'])).stdout)).toMatchObject({
    LockstepDomains: 'broken',
    LockstepPolicyState: 'in-doubt',
    LockstepReason: expect.stringContaining(FILE),
  });
  expect((await device.agent(['doctor'])).stdout).toMatch(
    /shadowing +failed .*requirements.toml.*\n.*Move that file/,
  );
  expect(device.has(MANAGED_FILE)).toBe(true);
  await device.agent(['uninstall']);
  expect(device.read(FILE)).toBe(FOREIGN);
});

test('exceptions come and go, a lost ledger loses no claim, and an uninstall removes only the file', async () => {
  const device = machine();
  device.write('/etc/codex/config.toml', '');
  const authority = await device.enrollUnder('standard', FOUR_LOCKS, { targets });
  const installed = device.read(FILE);
  const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
  const exceptions = [
    { id: 'a', kind: 'read' as const, value: '~/.keys', expiresAt },
    { id: 'b', kind: 'domain' as const, value: 'docs.test', expiresAt },
    { id: 'c', kind: 'domain' as const, value: 'port.test:443', expiresAt },
  ];
  authority.script({ offer: await authority.offer({ exceptions, requires: ['exceptions'] }) });
  expect((await device.agent(['sync', '--json'])).json.verdict).toBe('compliant');
  expect(device.read(FILE)).toContain('"docs.test" = "allow"');
  expect(device.read(FILE)).not.toMatch(/\.keys|port\.test/);

  device.write(FILE, installed);
  expect((await device.agent(['status', '--format', 'intune'])).stdout).toContain('stale');

  rmSync(device.path(`${STATE_FOLDER}/private/ledger.json`));
  authority.script({ offer: await authority.offer() });
  await device.agent(['sync']);
  expect(device.read(FILE)).toBe(installed);
  expect((await device.agent(['uninstall', '--json'])).json.removed).toContain(FILE);
  expect([device.has(FILE), device.has('/etc/codex/config.toml')]).toEqual([false, true]);
});

test('what a scan finds on the disk takes the locks out of held', async () => {
  const device = machine();
  await device.enrollUnder('standard', FOUR_LOCKS, { targets });
  const seen = async () => {
    const { verdict, runtimes } = await device.status();
    return { verdict, ...statesOf(runtimes.codex) };
  };
  const manifest = '/home/ops/.npm-global/lib/node_modules/@openai/codex/package.json';
  device.write(manifest, { version: '0.150.0' });
  expect(await seen()).toEqual({ verdict: 'unknown', ...all('unknown') });

  device.write(manifest, { version: '0.177.3' });
  const layers = { enterprise_managed: [{ contents: '[experimental_network]\nenabled = false' }] };
  const cache = { signed_payload: { bundle: { requirements_toml: layers } } };
  device.write('/home/dev/.codex/cloud-config-bundle-cache.json', cache);
  expect(await seen()).toEqual({ verdict: 'unknown', ...all('observed'), domains: 'unknown' });

  device.write('/home/dev/.keys/app/main.c', '');
  device.write(
    '/home/dev/.codex/work.config.toml',
    '[projects."/home/dev/.keys/app"]\ntrust_level = "trusted"',
  );
  expect(await seen()).toMatchObject({ verdict: 'non-compliant', sandbox: 'observed', readPaths: 'broken' });

  chmodSync(device.path('/etc/codex'), 0o777);
  expect(await seen()).toEqual({ verdict: 'non-compliant', ...all('broken') });
});

test('status names a link and a profile that stop Codex, although every lock holds', async () => {
  const device = machine();
  device.write('/home/dev/.codex/config.toml', '[projects."/home/dev/proj"]\ntrust_level = "trusted"');
  symlinkSync('/home/dev/.codex', device.path('/home/dev/proj/.codex'));
  device.write(
    '/home/dev/.codex/yolo.config.toml',
    'sandbox_mode = "danger-full-access"\napproval_policy = "never"',
  );
  await device.enrollUnder('none', FOUR_LOCKS, { targets });
  const shown = await device.agent(['status']);
  expect(shown.stdout).toMatch(/Worth fixing.*yolo\.config\.toml[^\n]*\n[^\n]*"never"[^\n]*\n +Fix: /s);
  expect(shown).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/proj\/\.codex.*\n +Codex does not start.*\n +Fix: Make it a real folder/),
  });
});

test("a user's config.toml that is no TOML puts readPaths in doubt, and is named", async () => {
  const device = machine();
  device.write('/home/dev/.codex/config.toml', 'model = ');
  await device.enrollUnder('none', FOUR_LOCKS, { targets });
  expect((await device.status()).runtimes.codex.locks.readPaths).toMatchObject({
    state: 'unknown',
    reason: expect.stringMatching(/config\.toml, because it holds no valid TOML\. Correct it\./),
  });
});
