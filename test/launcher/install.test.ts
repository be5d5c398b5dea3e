import { chmodSync, existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { compilePolicies } from '@lockstep/policy';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { MANAGED_FILE } from '../support/device.js';
import { statesOf } from '../support/workstation.js';
import { LAUNCHER, launcherMachine, PROJECT, type LauncherMachine } from './machine.js';

let machine: LauncherMachine;
beforeEach(async () => {
  machine = await launcherMachine();
});
afterEach(() => machine.remove());

const prefix = () => JSON.parse(machine.read(MANAGED_FILE)).env.CLAUDE_CODE_SHELL_PREFIX;
const addHook = () =>
  machine.save(`${PROJECT}/.claude/settings.json`, {
    hooks: { Stop: [{ hooks: [{ type: 'command', command: 'sh lint.sh' }] }] },
  });

it('a device with a hook is compliant while the policy confines it, and only then', async () => {
  addHook();
  await machine.publish();
  expect(prefix()).toBe(machine.launcher);
  expect(await machine.status()).toMatchObject({ verdict: 'compliant', extensions: [{ state: 'confined' }] });

  await machine.publish({ extensions: { confine: false } });
  const status = await machine.status();
  expect([prefix(), status.verdict]).toEqual(['', 'non-compliant']);
  expect(statesOf(status)).toEqual({
    sandbox: 'broken',
    domains: 'broken',
    readPaths: 'broken',
    failIfUnavailable: 'enforced',
  });
  // A client that started earlier still calls the launcher.
  expect(machine.reached((await machine.hook(machine.attempt).ended).stdout)).toEqual([
    'listed',
    'unlisted',
    'secret',
  ]);
});

it('a revision from before the launcher gives publishing it again as the fix', async () => {
  addHook();
  const sandbox = { enabled: true, network: { allowManagedDomainsOnly: true } };
  const text = JSON.stringify({ name: 'test', settings: { sandbox } });
  const { extensions: _, ...content } = compilePolicies([{ file: 't.json', text }], []).policies[0]!.content;
  await machine.authority.publishContent(content);
  await machine.agent(['sync']);
  const { verdict, findings } = await machine.status();
  expect([prefix(), verdict]).toEqual(['', 'non-compliant']);
  expect(findings[0].remedy).toMatch(/publish.* again/i);
});

it('a launcher that fails its trial is not given to the client, and the locks say why', async () => {
  addHook();
  await machine.publish({ sandbox: { bwrapPath: '/bin/false' } });
  const status = await machine.status();
  expect([prefix(), status.extensions[0].state]).toEqual(['', 'unconfined']);
  expect(JSON.stringify(status.findings)).toContain('its trial failed');
  const { checks } = (await machine.agent(['doctor', '--json'])).json;
  expect(checks.at(-1)).toMatchObject({ name: 'launcher', state: 'failed' });

  await machine.publish();
  expect(prefix()).toBe(machine.launcher);
});

it.each([
  ['replaced', () => machine.write(LAUNCHER, '#!/bin/sh\nexec sh -c "$1"\n')],
  ['removed', () => rmSync(machine.launcher)],
  ['opened to all', () => chmodSync(machine.launcher, 0o777)],
  ['left in an open folder', () => chmodSync(dirname(machine.launcher), 0o777)],
])('a launcher that was %s is reported, and put back by the next sync', async (_, tamper) => {
  await machine.publish();
  tamper();
  expect((await machine.status()).locks.sandbox).toMatchObject({
    state: 'broken',
    reason: expect.stringContaining('launcher'),
  });

  await machine.agent(['sync']);
  expect((await machine.status()).verdict).toBe('compliant');
  expect(machine.reached((await machine.hook(machine.attempt).ended).stdout)).toEqual(['listed']);
});

it('refuses to run a hook when the stored policy does not verify', async () => {
  await machine.publish();
  machine.write('/var/lib/lockstep/public/trust.json', '{}');
  const result = await machine.hook('echo ran').ended;
  expect(result).toMatchObject({
    code: 125,
    stdout: '',
    stderr: expect.stringContaining('lockstep-agent sync'),
  });
});

it('goes when the agent is uninstalled', async () => {
  await machine.publish();
  expect((await machine.agent(['uninstall'])).code).toBe(0);
  expect([existsSync(machine.launcher), existsSync(machine.path(MANAGED_FILE))]).toEqual([false, false]);
});
