// The Linux packages, from installation to removal. The tests are the steps of one story.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { deb, rpm } from '../../scripts/package/linux.js';
import { HOST, targetOf } from '../../scripts/package/platform.js';
import { deviceRoutes, VERSION } from '@lockstep/protocol';
import { site, type Site } from '../support/developer.js';
import { MANAGED_FILE } from '../support/device.js';
import { migratedDatabase } from '../support/databases.js';
import { CHECKOUT, lockstep, run, scratch } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';
import { bootMachine, type Machine } from './machine.fixture.js';

const UNIT = '/usr/lib/systemd/system/lockstep-agent.service';
const ENABLED = '/etc/systemd/system/multi-user.target.wants/lockstep-agent.service';
const ENROLLMENT = '/etc/lockstep/enrollment.json';
const THEIRS = '/etc/claude-code/managed-settings.d/10-theirs.json';
const CODEX = '/etc/codex/requirements.toml';
const NEXT = '99.0.0';
const out = scratch();
const folder = join(out.path, `lockstep-agent-${VERSION}-${HOST}`);
let server: TestServer, machine: Machine, allowed: Site, added: Site, token: string;
let daemon: Awaited<ReturnType<Machine['startUnit']>>;

const admin = async (...args: string[]) => (await lockstep([...args, '--json'], { env: server.env })).json;
const devices = () => server.client.call(deviceRoutes.list, { query: {} }).then(({ items }) => items);
const until = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 60_000, interval: 250 });
const present = async (...paths: string[]) =>
  (await machine.sh(`ls -dU ${paths.join(' ')} 2>/dev/null || true`)).split('\n').filter(Boolean);
/** These change if a file is replaced or touched, however briefly. */
const fingerprints = () =>
  machine.sh(`stat -c '%i %z' ${MANAGED_FILE} ${CODEX} /var/lib/lockstep/private/identity.json`);
/** What a script asks of systemd on a system that runs it. */
async function systemctlCalls(script: string) {
  // Unit files are still handled by the real program.
  const recorder = `#!/bin/sh
    case "$*" in *enable* | *preset*) SYSTEMD_OFFLINE=1 exec /run/real/systemctl "$@" ;; esac
    echo "$*" >>/run/calls`;
  await machine.sh('mkdir -p /run/real /run/systemd/system; mv /usr/bin/systemctl /run/real; : >/run/calls');
  await machine.write('/usr/bin/systemctl', recorder);
  await machine.sh(`chmod +x /usr/bin/systemctl; ${script}`);
  await machine.sh('mv /run/real/systemctl /usr/bin; rmdir /run/systemd/system');
  return (await machine.sh('cat /run/calls')).match(/(start|restart|try-restart|stop)(?= lockstep)/g) ?? [];
}

async function buildPackages() {
  const args = ['--import', 'tsx', 'scripts/package.ts', '--fast', '--out', out.path];
  const { code, stderr } = await run(process.execPath, args, { cwd: CHECKOUT });
  expect(code, stderr).toBe(0);
  const executable = join(folder, 'lockstep-agent');
  const next = { ...targetOf(HOST), version: NEXT, folder, executable, out: out.path, glibc: null };
  await Promise.all([deb(next, { fast: true }), rpm(next, { fast: true })]);
}

async function prepareServer() {
  [allowed, added] = await Promise.all([site(), site()]);
  server = await startServer({ databaseUrl: await migratedDatabase() });
  const sandbox = {
    enabled: true,
    failIfUnavailable: true,
    network: { allowManagedDomainsOnly: true, allowedDomains: [allowed.host] },
  };
  const policy = { name: 'web', targets: ['claude-code', 'codex'], settings: { sandbox } };
  writeFileSync(join(out.path, 'web.json'), JSON.stringify(policy));
  await admin('policy', 'publish', join(out.path, 'web.json'));
  ({ token } = await admin('enrollment', 'create', '--uses', '2'));
}

beforeAll(async () => {
  await Promise.all([buildPackages(), prepareServer()]);
  machine = await bootMachine(out.path);
});
afterAll(async () => {
  await machine?.shutDown();
  await Promise.all([server?.remove(), allowed?.close(), added?.close()]);
  out.remove();
});

test('the licences are those of what is bundled, and of no server code', () => {
  const licenses = readFileSync(join(folder, 'THIRD-PARTY-LICENSES'), 'utf8');
  const names = [...licenses.matchAll(/^={80}\n(\S+) .*\n={80}$/gm)].map(([, name]) => name);
  const bundled = ['Node.js', '@anthropic-ai/sandbox-runtime', 'fs-native-extensions', 'jose'];
  expect(names).toEqual(expect.arrayContaining(bundled));
  expect(names.join()).not.toMatch(/nestjs|typeorm|pglite|fastify/);
  expect(licenses).toContain('Node.js is licensed for use as follows');
});

test('installing into an image enables a valid unit, and neither enrols nor makes a key', async () => {
  expect(await machine.sh('command -v node nodejs npm || true')).toBe('');
  await machine.sh(
    `mkdir -p $(dirname ${THEIRS}) /etc/lockstep; echo {} >${THEIRS}; umask 077; : >${ENROLLMENT}`,
  );
  await machine.write(ENROLLMENT, { server: server.url, token });
  const install = `LOCKSTEP_NO_START=1 dpkg -i /packages/*_${VERSION}_*.deb`;
  expect(await systemctlCalls(install)).toEqual([]);

  expect(await present(ENABLED, '/var/lib/lockstep')).toEqual([ENABLED]);
  expect(await devices()).toEqual([]);
  expect(await machine.sh(`systemd-analyze verify ${UNIT} 2>&1; dpkg --verify lockstep-agent`)).toBe('');
  expect(await machine.sh('dpkg -s lockstep-agent')).toMatch(/^Depends: bubblewrap, socat, ripgrep/m);
});

test("the unit's command enrols, scans a closed home, turns compliant and proves it", async () => {
  await machine.write('/home/dev/.claude/settings.json', {
    sandbox: { network: { allowedDomains: [added.host] } },
  });
  daemon = await machine.startUnit(UNIT);
  await daemon.prints(/is installed/);
  await until(async () => expect(await devices()).toMatchObject([{ verdict: 'compliant' }]));
  await until(async () => expect(await present('/var/lib/lockstep/public/proofs.json')).toHaveLength(1));

  const { json } = await machine.asDev('lockstep-agent status --json');
  expect(json).toMatchObject({
    verdict: 'compliant',
    findings: [{ user: 'dev', effect: 'blocked' }],
    proofs: [{ runtime: 'srt', result: 'proved' }],
  });
  expect(daemon.output()).not.toMatch(/"level":"error"/);
});

test("the confined daemon takes a user's request, and makes a deleted managed folder again", async () => {
  const asked = await machine.asDev('git init -q; lockstep-agent thread add --project . --json');
  expect(asked.json, asked.stdout).toMatchObject({ checkout: '/home/dev/proj', owner: 1000 });
  await machine.sh('rm -r /etc/codex');
  await until(async () => expect(await present(CODEX)).toEqual([CODEX]));
  await until(async () => expect(await devices()).toMatchObject([{ verdict: 'compliant' }]));
});

test('`run` confines a user, and refuses without its seccomp helper', async () => {
  const { stdout, stderr } = await machine.asDev(
    `lockstep-agent run -- sh -c "${allowed.fetch}; ${added.fetch}"`,
  );
  expect(stdout, stderr).toContain(allowed.canary);
  expect(added.requests).toEqual([]);

  await machine.sh('cp -a /opt/lockstep /opt/damaged; rm -r /opt/damaged/srt/vendor/seccomp');
  const refused = await machine.asDev('/opt/damaged/lockstep-agent run -- echo ran');
  await machine.sh('rm -r /opt/damaged');
  expect(refused).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('seccomp helper') });
});

test("root's self-test passes, with its probes run by another account", async () => {
  const text = await machine.sh('lockstep-agent doctor --self-test --json || true');
  expect(JSON.parse(text), text).toMatchObject({ ok: true, complete: true, agent: { selfContained: true } });
  expect(text).not.toMatch(/\bdev\b|ran as root/);
});

test('the executable runs no script that it is given', async () => {
  await machine.write('/tmp/scanner.cjs', 'console.log("ran")');
  for (const args of ['/tmp/scanner.cjs', `-e 'console.log("ran")'`, '--require /tmp/scanner.cjs']) {
    expect(await machine.asDev(`lockstep-agent ${args}`)).toMatchObject({ code: 2, stdout: '' });
  }
});

test('an upgrade restarts the service, and touches neither the policy nor the identity', async () => {
  const [before, [{ id }]] = [await fingerprints(), await devices()];
  expect(await systemctlCalls(`dpkg -i /packages/*_${NEXT}_*.deb`)).toEqual(['restart']);
  expect((await daemon.stop()).code).toBe(0);
  daemon = await machine.startUnit(UNIT);
  await daemon.prints(new RegExp(`as device ${id}[^]*is installed`));
  expect(await fingerprints()).toBe(before);
  expect(await devices()).toMatchObject([{ id, verdict: 'compliant' }]);
  await daemon.stop();
});

const OURS = [MANAGED_FILE, CODEX, '/var/lib/lockstep', '/opt/lockstep', '/usr/bin/lockstep-agent', UNIT];

test("removal tells the server and takes only Lockstep's files; a purge takes the enrolment file too", async () => {
  expect(await systemctlCalls('dpkg --remove lockstep-agent')).toEqual(['stop']);
  expect(await present(...OURS, THEIRS, ENROLLMENT, '/opt')).toEqual([THEIRS, ENROLLMENT, '/opt']);
  expect((await devices()).map(({ verdict }) => verdict)).not.toContain('compliant');
  await machine.sh('dpkg --purge lockstep-agent');
  expect(await present(THEIRS, '/etc/lockstep', ENABLED)).toEqual([THEIRS]);
});

test('the .rpm lists its files and needs, and installs, upgrades and goes in the same way', async () => {
  const [first, next] = [VERSION, NEXT].map((version) => `/packages/*-${version}-1.*.rpm`);
  expect((await machine.sh(`rpm -qlp ${first}`)).split('\n')).toEqual(
    expect.arrayContaining(['/opt/lockstep/lockstep-agent', '/opt/lockstep/THIRD-PARTY-LICENSES', UNIT]),
  );
  const needs = await machine.sh(`rpm -qRp ${first}`);
  expect(needs).toMatch(/bubblewrap[^]*GLIBC_2[^]*socat/);
  // RHEL has ripgrep only in EPEL, so the package installs without it and says what that costs.
  expect(needs).not.toContain('ripgrep');
  expect(await machine.sh(`rpm -qp --recommends ${first}`)).toContain('ripgrep');
  const withoutRipgrep = `mv /usr/bin/rg /run; rpm -i --nodeps ${first} 2>&1; mv /run/rg /usr/bin`;
  expect(await machine.sh(withoutRipgrep)).toContain('enable EPEL');
  expect(await present(ENABLED, '/var/lib/lockstep')).toEqual([ENABLED]);
  await machine.sh(`lockstep-agent enroll --server ${server.url} --token ${token}`);
  const before = await fingerprints();
  expect(await systemctlCalls(`rpm -U --nodeps ${next}`)).toEqual(['try-restart']);
  expect(await fingerprints()).toBe(before);
  await machine.sh('rpm -e lockstep-agent');
  expect(await present(...OURS, ENABLED, THEIRS)).toEqual([THEIRS]);
});
