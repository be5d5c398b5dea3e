import { readdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { startAuthority } from '../support/authority.js';
import { MANAGED_FILE, scratchDevice, STATE_FOLDER } from '../support/device.js';
import { AGENT, run } from '../support/programs.js';

const [authority, device] = [await startAuthority(), scratchDevice()];
afterAll(() => authority.stop().then(() => device.remove()));

const settingsFor = (round: number) => ({ sandbox: { enabled: true }, env: { ROUND: String(round) } });

// Loaded into the agent: at its Nth write it writes half and is killed; at its Nth rename it is just killed.
const KILLER = `
const fs = require('node:fs');
let steps = Number(process.env.KILL_AT);
for (const name of ['writeFileSync', 'renameSync']) {
  const real = fs[name];
  fs[name] = (target, data) => {
    if (--steps > 0) return real(target, data);
    if (name === 'writeFileSync') real(target, data.slice(0, data.length / 2));
    process.kill(process.pid, 'SIGKILL');
  };
}`;

test('the modes are right whatever the umask', async () => {
  await authority.publish(settingsFor(0));
  const enroll = [process.execPath, AGENT, '--root', device.root, 'enroll', '--server', authority.url];
  const result = await run('sh', [
    '-c',
    'umask 077 && exec "$@"',
    'sh',
    ...enroll,
    '--token',
    authority.token,
  ]);
  expect(result.code).toBe(0);
  const modeOf = (path: string) => (statSync(device.path(path)).mode & 0o777).toString(8);
  const shared = [
    '/etc/claude-code',
    dirname(MANAGED_FILE),
    '/var/lib',
    STATE_FOLDER,
    `${STATE_FOLDER}/public`,
  ];
  expect(shared.map(modeOf)).toEqual(shared.map(() => '755'));
  expect([MANAGED_FILE, `${STATE_FOLDER}/public/trust.json`].map(modeOf)).toEqual(['644', '644']);
  expect([`${STATE_FOLDER}/private`, `${STATE_FOLDER}/private/identity.json`].map(modeOf)).toEqual([
    '700',
    '600',
  ]);
});

test('kill -9 at every write of a sync leaves the old policy or the new, and the next sync finishes', async () => {
  device.write('/killer.cjs', KILLER);
  const survivors = new Set<string>();
  for (let round = 1; ; round++) {
    await authority.publish(settingsFor(round));
    const env = { NODE_OPTIONS: `--require ${device.path('/killer.cjs')}`, KILL_AT: String(round) };
    const killed = await device.agent(['sync'], { env });
    if (killed.signal !== 'SIGKILL') break;

    const installed = device.installed();
    expect([settingsFor(round - 1), settingsFor(round)]).toContainEqual(installed);
    survivors.add(installed.env.ROUND === String(round) ? 'new' : 'old');
    expect(
      readdirSync(dirname(device.path(MANAGED_FILE))).filter((name) => !name.startsWith('.')),
    ).toHaveLength(1);
    expect((await device.agent(['sync', '--json'])).json).toMatchObject({
      policy: { revision: round + 1 },
      incidents: [],
    });
    expect(device.installed()).toEqual(settingsFor(round));
  }
  expect(survivors).toEqual(new Set(['old', 'new']));
});
