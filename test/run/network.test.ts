import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { site, type Site } from '../support/developer.js';
import { STATE_FOLDER } from '../support/device.js';
import { eachTestHasWorkstation, locked, USER_SETTINGS, type Workstation } from './workstation.js';

let box: Workstation;
let first: Site;
let second: Site;
eachTestHasWorkstation((made) => (box = made));
beforeAll(async () => {
  [first, second] = [await site(), await site()];
});
afterAll(() => Promise.all([first.close(), second.close()]));

const allowing = (...allowedDomains: string[]) => locked({ network: { allowedDomains } });

/** A running command that fetches both sites each time it is told to. */
async function fetcher() {
  await box.outside('mkfifo go');
  const running = box.start([
    'sh',
    '-c',
    `trap '' INT; exec 3<>go; echo ready
    while read -r round <&3; do echo "<$round"; ${first.fetch}; ${second.fetch}; echo "$round>"; done`,
  ]);
  onTestFinished(() => void running.stop('SIGKILL'));
  await running.prints(/ready/);
  const fetch = async (round: string) => {
    await box.outside(`echo ${round} > go`);
    const [, replies] = await running.prints(new RegExp(`<${round}([^]*)${round}>`));
    return [first, second].map(({ canary }) => replies!.includes(canary));
  };
  return { running, fetch };
}

test("a user's domain counts without the lock, and under it is dropped and explained", async () => {
  box.save(USER_SETTINGS, { sandbox: { network: { allowedDomains: [second.host] } } });
  const both = `${first.fetch}; ${second.fetch}; ${second.fetch}`;
  await box.publish(locked({ network: { allowedDomains: [first.host], allowManagedDomainsOnly: false } }));
  expect((await box.sh(both)).stdout).toContain(second.canary);

  await box.publish(allowing(first.host));
  const { stdout, stderr } = await box.sh(both);
  expect(stdout).toContain(first.canary);
  expect(stdout).not.toContain(second.canary);
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringMatching(
      `Blocked ${second.host}: .* of ${USER_SETTINGS} has no effect .*allowManagedDomainsOnly`,
    ),
    expect.stringContaining(`lockstep-agent request domain ${second.host} --reason`),
  ]);
});

test('the proxy is the only way out, whatever the user sets', async () => {
  const port = Number(new URL(second.url).port);
  box.save(USER_SETTINGS, {
    sandbox: { enabled: false, network: { httpProxyPort: port }, excludedCommands: ['sh *'] },
  });
  await box.publish(allowing(first.host));
  const { stdout } = await box.sh(`${first.fetch}; curl -s --noproxy '*' ${second.url}; ${second.fetch}`);
  expect(stdout).toContain(first.canary);
  expect(stdout).not.toContain(second.canary);
});

test("the caller's HTTP_PROXY carries allowed requests only", async () => {
  await box.publish(allowing('allowed.test'));
  const env = { HTTP_PROXY: second.url };
  const { stdout } = await box.sh('curl -s http://allowed.test/a; curl -s http://other.test/b', { env });
  expect(stdout).toContain(second.canary);
  expect(second.requests.filter((target) => target.includes('.test'))).toEqual(['http://allowed.test/a']);
});

test('entries that srt refuses neither stop the run nor widen it', async () => {
  const network = { allowedDomains: ['*', 'intranet', 'a.test', 'a.example'], deniedDomains: ['*.test'] };
  await box.publish(locked({ network }));
  const script = 'for host in a.test a.example b.example; do echo $host $(curl -s http://$host/); done';
  const { stdout, stderr } = await box.sh(script, { env: { HTTP_PROXY: first.url } });
  expect(stdout.split('\n').filter((line) => line.includes(first.canary))).toEqual([
    `a.example ${first.canary}`,
  ]);
  expect(stderr).toMatch(/Blocked b.example:80: .*"\*" in sandbox.network.allowedDomains/);
});

test('a new domain list reaches a running command; a damaged or replayed one does not', async () => {
  const state = `${STATE_FOLDER}/public/trust.json`;
  await box.publish(allowing(first.host));
  const earlier = box.read(state);
  const { running, fetch } = await fetcher();
  expect(await fetch('one')).toEqual([true, false]);

  await box.publish(allowing(second.host));
  await running.prints(/now follow .* revision 2/);
  expect(await fetch('two')).toEqual([false, true]);
  const stored = JSON.parse(box.read(state));

  const [header, payload, signature] = stored.grant.revision.split('.');
  const widened = Buffer.from(payload, 'base64url').toString().replace(second.host, first.host);
  stored.grant.revision = [header, Buffer.from(widened).toString('base64url'), signature].join('.');
  box.write(state, stored);
  await running.prints(/tampered with or damaged.* keeps revision 2/);
  expect(await fetch('three')).toEqual([false, true]);

  box.write(state, earlier);
  await running.prints(/went back to an earlier one/);
  expect(await fetch('four')).toEqual([false, true]);
  await running.stop();
});

test('a command that survives an interrupt keeps its network', async () => {
  await box.publish(allowing(first.host));
  const { running, fetch } = await fetcher();
  running.child.kill('SIGINT');
  expect(await fetch('after')).toEqual([true, false]);
  await running.stop();
});
