import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { afterAll, expect, test } from 'vitest';
import { developer } from '../support/developer.js';
import { FOUR_LOCKS, workstation } from '../support/workstation.js';

const dev = developer();
const device = workstation(dev.uid);
afterAll(async () => {
  await device.remove();
  dev.remove();
});

const statesOf = ({ checks }) => Object.fromEntries(checks.map(({ name, state }) => [name, state]));
/** Except the note of its caller, which every command leaves for the next scan. */
const everyFile = () =>
  execFileSync('find', [device.root, '-name', 'callers', '-prune', '-o', '-printf', '%p %C@\n']).toString();
const BWRAP = '/home/dev/Private Tools/bwrap';
function useBwrap(line: string) {
  device.write(BWRAP, `#!/bin/sh\n${line}\n`);
  chmodSync(device.path(BWRAP), 0o755);
}

test('on a machine that is not enrolled, it passes every check', async () => {
  const { code, json } = await device.agent(['doctor', '--self-test', '--json']);
  expect({ code, ...json }).toMatchObject({ code: 0, ok: true, complete: true, agent: { enrolled: false } });
  expect(Object.keys(statesOf(json))).toEqual(['scan', 'override', 'client-sandbox', 'sandbox', 'launcher']);
});

test('where the seccomp helper is stopped, status, run and the self-test all name the profile, and it changes nothing', async () => {
  useBwrap('exec bwrap --disable-userns "$@"');
  await device.enrollUnder('standard', { sandbox: { ...FOUR_LOCKS.sandbox, bwrapPath: device.path(BWRAP) } });
  const profile = /AppArmor profile bwrap-userns-restrict.*apparmor_parser/;
  expect(await device.status()).toMatchObject({
    verdict: 'non-compliant',
    locks: { sandbox: { state: 'unavailable', reason: expect.stringMatching(profile) } },
  });
  const ran = await device.agent(['run', '--', 'echo', 'ran'], { cwd: device.path('/home/dev/proj') });
  expect(ran).toMatchObject({ code: 125, stdout: '', stderr: expect.stringMatching(profile) });

  const before = everyFile();
  const { code, json } = await dev.agent(['--root', device.root, 'doctor', '--self-test', '--json']).ended;
  expect([code, statesOf(json)]).toEqual([
    1,
    { scan: 'ok', override: 'ok', 'client-sandbox': 'failed', sandbox: 'failed', launcher: 'not-checked' },
  ]);
  expect(JSON.stringify(json.checks[3])).toMatch(profile);
  expect(everyFile()).toBe(before);
});

test('what a failing program prints is kept, without its accounts, hosts and paths', async () => {
  useBwrap(`echo "$0: ops on ${hostname()} may not open /home/ops/payroll" >&2; exit 1`);
  const before = everyFile();
  const { code, stdout } = await device.agent(['doctor', '--self-test']);
  expect([code, everyFile()]).toEqual([1, before]);
  expect(stdout).toContain('[path]: [name] on [name] may not open [path]');
  expect(stdout).not.toMatch(/Private|payroll|\bops\b|\/tmp\//);
});

test("a doubt about an account fails the scan with its cause, and without the project's name", async () => {
  useBwrap('exec bwrap "$@"');
  const project = '/srv/Big Secret Deal';
  device.write('/home/dev/.claude.json', { projects: { [project]: { hasTrustDialogAccepted: true } } });
  device.write(`${project}/.claude/settings.local.json`, {});
  symlinkSync('settings.json', device.path(`${project}/.claude/settings.json`));
  expect((await device.status()).locks.sandbox.reason).toContain(project);

  const { stdout, json } = await dev.agent(['--root', device.root, 'doctor', '--self-test', '--json']).ended;
  expect(json.checks[0]).toMatchObject({
    state: 'failed',
    message: expect.stringContaining(`A user's "settings.json" was not read, because its links form a loop.`),
  });
  expect(stdout).not.toMatch(/Secret|Deal/);
});
