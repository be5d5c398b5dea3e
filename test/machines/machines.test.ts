// The verdict on machines as people have them. See systems.fixture.ts for what is real in each, and what is a stand-in.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Scratch } from '../support/programs.js';
import { enrolledMachine, programsFolder, type EnrolledMachine } from './machine.fixture.js';
import { DIRECTORY, SYSTEMS, VERSION } from './systems.fixture.js';

const OVERRIDE = { env: { NODE_OPTIONS: '--require ./first.js' } };
const PLATFORMS = { macOS: 'macos', 'WSL 2': 'wsl', Ubuntu: 'linux', 'RHEL with SSSD': 'linux' };

let programs: Scratch;
beforeAll(() => void (programs = programsFolder()));
afterAll(() => programs.remove());

const breakers = ({ findings }: any): string[] =>
  findings.filter(({ effect, lock }) => effect === 'widens' && lock).map(({ user }) => user);

let machine: EnrolledMachine;

/** Boots the system for the enclosing suite, and tests its verdict. The suite's further tests start with the override. */
function bootAndJudge(name: keyof typeof SYSTEMS) {
  const system = SYSTEMS[name];
  let booted: EnrolledMachine | undefined;
  beforeAll(async () => void (machine = booted = await enrolledMachine(programs.path, system)));
  afterAll(() => booted?.shutDown());

  test('it is compliant under the baseline, and non-compliant with one override', async () => {
    expect(machine.enrolled).toMatchObject({ verdict: 'compliant' });
    expect(machine.reports.at(-1)).toMatchObject({
      machine: { platform: PLATFORMS[name] },
      survey: { clients: [{ path: system.client, version: VERSION }] },
    });
    await machine.giveProject(system.developer, OVERRIDE);
    const status = await machine.agent('status');
    expect([status.verdict, breakers(status)]).toEqual(['non-compliant', [system.developer.name]]);
  });
}

describe('macOS', () => {
  bootAndJudge('macOS');

  test("a user's own socket leads out of the sandbox", async () => {
    const { developer } = SYSTEMS.macOS;
    await machine.giveProject(developer, {});
    const own = JSON.stringify({ sandbox: { network: { allowUnixSockets: ['/var/run/docker.sock'] } } });
    await machine.sh(
      `mkdir -p ${developer.home}/.claude && echo '${own}' >${developer.home}/.claude/settings.json`,
    );
    const { locks } = await machine.agent('status');
    expect(locks.sandbox).toMatchObject({
      state: 'broken',
      reason: expect.stringContaining('allowUnixSockets'),
    });
  });
});

describe('WSL 2', () => {
  bootAndJudge('WSL 2');

  test("the installed file denies the keys in WSLg's view of the disk too", async () => {
    const installed = await machine.sh('cat /etc/claude-code/managed-settings.d/zz-lockstep.json');
    expect(JSON.parse(installed).sandbox.filesystem.denyRead).toContainEqual(
      expect.stringMatching(/^\/+mnt\/wslg\/distro/),
    );
  });
});

describe('Ubuntu', () => {
  bootAndJudge('Ubuntu');

  test("a root-owned ~/.claude.json hides the lapse neither from root nor from the user's own status", async () => {
    await machine.sh('chown root /home/dev/.claude.json && chmod 600 /home/dev/.claude.json');
    expect(breakers(await machine.agent('status'))).toEqual(['dev']);
    const own = await machine.agent('status', machine.as(SYSTEMS.Ubuntu.developer));
    expect([own.own.locks.sandbox.state, breakers(own)]).toEqual(['broken', ['dev']]);
    const copy = '/var/lib/lockstep/spool/views/account-1000.json';
    expect(await machine.sh(`stat -c '%u %a' ${copy}`)).toBe('1000 400');
  });

  test("the lapse stands when the home is unmounted from over a client's files", async () => {
    await machine.sh('umount /home/dev && test -d /home/dev/.claude');
    expect(await machine.agent('status')).toMatchObject({
      verdict: 'non-compliant',
      findings: [{ user: 'dev', lastSeenAt: expect.any(String) }],
    });
  });
});

describe('RHEL with SSSD', () => {
  bootAndJudge('RHEL with SSSD');
  const { ann, bob, cat, dan } = DIRECTORY;

  test("directory accounts are found by a process, a call or a home's owner, and remembered", async () => {
    for (const person of [bob, cat, dan]) await machine.giveProject(person, OVERRIDE);
    expect(await machine.sh('getent passwd')).not.toContain('corp.test');
    expect(breakers(await machine.agent('status'))).toEqual([ann.name, dan.name]);

    const own = await machine.agent('status', machine.as(cat));
    expect([own.own.locks.sandbox.state, breakers(own)]).toEqual(['broken', [cat.name]]);
    // A file with Bob's uid for a name says nothing of Bob.
    await machine.sh(`${machine.as(cat)} touch /var/lib/lockstep/spool/callers/${bob.uid}`);
    expect(breakers(await machine.agent('status'))).toEqual([ann.name, dan.name, cat.name]);

    await machine.sh('mkfifo -m 666 /run/session');
    const session = machine.sh(`${machine.as(bob)} cat /run/session`);
    // Opening the pipe waits until Bob's process has, and closing it ends that process.
    const during = await machine.agent('status', 'exec 3>/run/session;');
    await session;
    expect(breakers(during)).toEqual([ann.name, dan.name, cat.name, bob.name]);
  });

  test('explain knows a directory account by its name', async () => {
    expect(await machine.agent(`explain --user ${bob.name} read /etc/passwd`)).toMatchObject({
      user: bob.name,
    });
  });

  test('with the directory offline and a home unmounted, every lapse stands, and the unseen one is old', async () => {
    await machine.sh(`
      rm -r /run/user /var/lib/lockstep/spool/callers/*
      mv /etc/directory /etc/directory.offline
      umount /srv/nfs/home`);
    const status = await machine.agent('status');
    await machine.sh('mv /etc/directory.offline /etc/directory');
    expect(breakers(status).sort()).toEqual([ann.name, bob.name, cat.name, dan.name]);
    expect(status.findings.filter(({ lastSeenAt }) => lastSeenAt)).toMatchObject([{ user: ann.name }]);
    expect(status.remembered).toHaveLength(4);
  });

  test('a dead mount leaves one account in doubt, by name, and the findings of the others stay', async () => {
    await machine.sh('mknod /dev/fuse c 10 229');
    // A file system whose server never answers. It fails at once when the descriptor is closed.
    const hang = `exec 3<>/dev/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other none ${dan.home};`;
    const status = await machine.agent('status', hang);
    expect(breakers({ findings: status.findings.filter(({ lastSeenAt }) => !lastSeenAt) }).sort()).toEqual([
      bob.name,
      cat.name,
    ]);
    expect(status.locks.failIfUnavailable).toMatchObject({
      state: 'unknown',
      reason: expect.stringMatching(
        /the home of dan@corp\.test, because .* does not answer\. Restore the mount/,
      ),
    });
  });
});
