import { deviceRoutes } from '@lockstep/protocol';
import { mapLocks } from '@lockstep/model';
import type { TestServer } from '../support/server.js';
import { policy, publish } from './admin.fixture.js';
import { enrolled, HELD } from './device.fixture.js';

const override = (user: string) => ({
  user,
  file: `/home/${user}/.claude/settings.json`,
  scope: 'user',
  key: 'sandbox.excludedCommands',
  value: '<b>make</b>',
  effect: 'widens',
  lock: 'sandbox',
  message: 'It runs outside the sandbox.',
});

/** Three compliant devices (two simulated), two that are not, one exempt, four unknown and one retired. */
export async function mixedFleet(server: TestServer) {
  await publish(server, policy('mixed'));
  const add = async (report: object | null, labels = {}) => {
    const device = await enrolled(server, { team: 'mixed', ...labels });
    await device.sync();
    if (report) await device.report(report);
    return device;
  };
  const sandbox = (state: string, basis: string | null = null) => ({
    ...HELD,
    sandbox: { state, basis, reason: `it is ${state}` },
  });
  const broken = { locks: sandbox('broken'), findings: [override('dev'), override('ops')] };

  const good = await add({}, { simulated: 'false' });
  await add({}, { simulated: 'true' });
  await add({ locks: sandbox('held', 'observed') }, { simulated: 'true' });
  await add(broken);
  await add(broken);
  await add({ locks: mapLocks(() => ({ state: 'exempt', basis: null, reason: 'not for this platform' })) });
  await add(null);
  await add({ madeAt: new Date(Date.now() - 3 * 3_600_000).toISOString() });
  await add({ lease: null });
  await server.client.call(deviceRoutes.revoke, { params: { id: (await add(broken)).id } });
  await server.client.call(deviceRoutes.retire, { params: { id: (await add({})).id }, body: {} });
  return { good };
}
