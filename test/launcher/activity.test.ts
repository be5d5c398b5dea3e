// The hooks that report activity, called as the client calls them. test/daily-work has the real client.
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { MANAGED_FILE, STATE_FOLDER } from '../support/device.js';
import { launcherMachine, type LauncherMachine } from './machine.js';

const SPOOL = `${STATE_FOLDER}/spool/activity`;
let machine: LauncherMachine;
beforeAll(async () => {
  machine = await launcherMachine();
  await machine.publish({ extensions: { confine: false } });
});
afterAll(() => machine.remove());

/** The advice, and what was left for the agent. */
async function call(name: string, event: object) {
  const [{ command, args }] = JSON.parse(machine.read(MANAGED_FILE)).hooks[name][0].hooks;
  const input = JSON.stringify({ hook_event_name: name, ...event });
  const { code, stdout } = await machine.dev.start(command, args, { cwd: machine.project, input }).ended;
  expect(code).toBe(0);
  return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
}
function takeNote() {
  const [name] = readdirSync(machine.path(SPOOL));
  const note = name && JSON.parse(machine.read(`${SPOOL}/${name}`));
  if (name) rmSync(machine.path(`${SPOOL}/${name}`));
  return note;
}
const refused = (...hosts: string[]) => ({
  error: `<sandbox_violations>\n${hosts.map((host) => `deny network-outbound ${host} (why)\n`).join('')}</sandbox_violations>`,
});

it('cuts a flood of forged hosts short, in the advice and for the agent', async () => {
  const advice = await call(
    'PostToolUseFailure',
    refused(...Array.from({ length: 5000 }, (_, at) => `h${at}.test:443`)),
  );
  expect(advice).toContain('h4.test:443 and 95 more.');
  expect(advice.length).toBeLessThan(1000);
  const { counts, omitted } = takeNote();
  expect([counts.length, omitted[0].count]).toEqual([100, 4900]);
});

it('spells each host one way, and quotes it for a shell', async () => {
  const advice = await call(
    'PostToolUseFailure',
    refused('2001:db8::1:8443', 'A.Test.:443', 'a.test:99999', '$(a):1'),
  );
  expect(advice.match(/request domain \S+/g)).toEqual([
    "request domain '[2001:db8::1]:8443'",
    'request domain a.test:443',
  ]);
  expect(takeNote().counts).toHaveLength(2);
});

it("records no guess at a background command's host", async () => {
  const summary = 'curl https://a.test https://b.test; the sandbox blocked 1 site';
  const prompt = `<task-notification>\n<output-file>/no/tasks/a.output</output-file>\n<summary>${summary}</summary>`;
  expect(await call('UserPromptSubmit', { prompt })).toMatch(/Run it in the foreground.*way round/);
  expect(takeNote()).toBeUndefined();
});

it('counts a start, and not a compacted conversation', async () => {
  await call('SessionStart', { source: 'compact' });
  await call('SessionStart', { source: 'resume' });
  expect(takeNote().sessions).toMatchObject([{ client: 'claude-code', version: null, count: 1 }]);
});

it('breaks the locks while others can change the hook', async () => {
  const [hook, state] = [
    machine.path(`${STATE_FOLDER}/launcher/hook`),
    async () => (await machine.status()).locks.sandbox,
  ];
  chmodSync(hook, 0o777);
  expect(await state()).toMatchObject({ state: 'broken', reason: expect.stringContaining('launcher/hook') });
  await machine.agent(['sync']);
  expect(await state()).toMatchObject({ state: 'held' });
});

it('under a policy that learns, takes only what learning keeps closed', async () => {
  const network = { allowManagedDomainsOnly: true, allowedDomains: [], deniedDomains: ['denied.test'] };
  await machine.publish({ learn: true, sandbox: { network } });
  const advice = await call('PostToolUseFailure', refused('a.test:443', 'denied.test:443'));
  expect(advice).toContain('The policy test blocked denied.test:443.');
  expect(takeNote().counts).toMatchObject([{ target: 'denied.test:443' }]);
});

it('still advises when the spool is gone, and is silent when the policy is', async () => {
  rmSync(machine.path(SPOOL), { recursive: true });
  expect(await call('PostToolUseFailure', refused('denied.test:443'))).toContain('blocked denied.test:443');
  machine.write(`${STATE_FOLDER}/public/trust.json`, '{');
  expect(await call('PostToolUseFailure', refused('denied.test:443'))).toBe('');
});
