import { deviceRoutes } from '@lockstep/protocol';
import { timeCell } from '@lockstep/reporting';
import { answer, plain, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { readTime } from '../selection/period.js';
import { connect } from '../session/connect.js';
import { DEVICE, findDevice } from '../selection/devices.js';

export function addRegisterCommands(devices: Command): void {
  devices
    .command('set')
    .description("set a device's owner or serial number, for reports")
    .argument(...DEVICE)
    .option('--owner <owner>', 'who answers for it; "" clears it')
    .option('--serial <serial>', 'used instead of the one that it reports; "" goes back to that')
    .action(set);
  devices
    .command('retire')
    .description("revoke a device for good, and end its time in reports' denominators")
    .argument(...DEVICE)
    .option('--at <time>', 'when it left service, if earlier than now; not before its last report', readTime)
    .action(retire);
  devices
    .command('clear-clone')
    .description("take a cloned device's reports again, once each copy has enrolled as itself")
    .argument(...DEVICE)
    .action(clearClone);
}

async function clearClone(name: string, _: unknown, command: Command): Promise<void> {
  const client = connect();
  const device = await client.call(deviceRoutes.clearClone, {
    params: { id: await findDevice(client, name) },
  });
  answer(command, device, () =>
    plain(`${device.hostname} is not flagged now. A copy that still uses its key will raise the flag again.`),
  );
}

async function set(
  name: string,
  { owner, serial }: { owner?: string; serial?: string },
  command: Command,
): Promise<void> {
  if ((owner ?? serial) === undefined) throw usageError('Give --owner or --serial.');
  const client = connect();
  const params = { id: await findDevice(client, name) };
  const body = { owner: owner === '' ? null : owner, serial: serial === '' ? null : serial };
  const device = await client.call(deviceRoutes.set, { params, body });
  answer(command, device, () =>
    plain(`${device.hostname}: owner ${device.owner ?? '-'}, serial number ${device.serial ?? '-'}.`),
  );
}

async function retire(name: string, { at }: { at?: string }, command: Command): Promise<void> {
  const client = connect();
  const params = { id: await findDevice(client, name) };
  const device = await client.call(deviceRoutes.retire, { params, body: { at } });
  answer(command, device, () =>
    plain(
      `Retired ${device.hostname} (${device.id}) as of ${timeCell(device.retiredAt)}. Its policy stays installed.`,
    ),
  );
}
