// `learn: true` for what the launcher starts, and as the device shows it. A site stands in for the company's proxy, so
// no name needs to resolve. The client's own commands are in test/daily-work.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launcherMachine, type LauncherMachine } from './machine.js';

let machine: LauncherMachine;
const publish = (learn: boolean) =>
  machine.publish({
    learn,
    targets: ['claude-code', 'codex'],
    sandbox: { network: { allowManagedDomainsOnly: true, deniedDomains: ['denied.invalid'] } },
  });
beforeAll(async () => {
  machine = await launcherMachine();
  await publish(true);
});
afterAll(() => machine.remove());

test('WebFetch may go to an unlisted host, but to no denied or local one, and each is recorded', async () => {
  const codes: unknown[] = [];
  for (const host of ['docs.invalid', 'denied.invalid', '127.1:8443']) {
    const input = JSON.stringify({ tool_input: { url: `https://${host}/secret` } });
    codes.push((await machine.ownHook('web-fetch', { input }).ended).code);
  }
  expect(codes).toEqual([0, 2, 2]);
  await machine.agent(['sync']);
  const { json } = await machine.dev.agent(['--root', machine.root, 'activity', '--json']).ended;
  expect(json.map(({ kind, target, outcome }) => `${kind} ${target} ${outcome}`).sort()).toEqual([
    'fetch 127.0.0.1:8443 blocked',
    'fetch denied.invalid:443 blocked',
    'fetch docs.invalid:443 would-block',
  ]);
});

test('status and explain say that the policy is learning, and no target claims the domain lock', async () => {
  const off = { state: 'off', reason: expect.stringContaining('learn: true') };
  expect(await machine.status()).toMatchObject({
    learning: 'lets-through',
    locks: { domains: off, readPaths: { state: 'held' } },
    runtimes: { codex: { locks: { domains: off } } },
  });
  expect((await machine.agent(['explain', 'connect', 'vendor.invalid', '--json'])).json).toMatchObject({
    outcome: 'allowed',
    reason: expect.stringContaining('learning'),
    runtimes: { srt: { outcome: 'allowed' }, codex: { outcome: 'blocked' } },
  });
});

test('a running extension reaches an unlisted host until the policy stops learning, and never a denied file', async () => {
  const script = `cat ~/secrets/key; curl -s http://vendor.invalid/first; curl -s http://denied.invalid/; echo ready
    while curl -sf http://vendor.invalid/again >/dev/null; do sleep 0.2; done; echo enforced`;
  const server = machine.server(['sh', '-c', script], { env: { HTTP_PROXY: machine.unlisted.url } });
  onTestFinished(() => void server.stop('SIGKILL'));
  await server.prints(/ready/);
  await publish(false);
  const { stdout } = await server.ended;
  expect(machine.reached(stdout)).toEqual(['unlisted']);
  expect(stdout).toContain('enforced');
  expect(machine.unlisted.requests.join()).not.toContain('denied');
});
