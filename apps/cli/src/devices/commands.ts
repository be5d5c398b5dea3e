import { activityRoutes, deviceRoutes } from '@lockstep/protocol';
import { labelsCell, policyCell, everyPage } from '@lockstep/reporting';
import type { Labels } from '@lockstep/model';
import { answer, plain, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { SESSION_DAYS } from '../activity/views.js';
import { answerChange } from '../changes/answer.js';
import { addLabel, addText } from '../arguments.js';
import { addDeviceProveCommand } from '../prove/devices.js';
import { connect } from '../session/connect.js';
import { DEVICE, findDevice } from '../selection/devices.js';
import { confirmLabels, warnOfLabels } from '../selection/label-slips.js';
import { addListCommand } from './list.js';
import { addOfflineCommands } from './offline.js';
import { addPoolsCommand } from './pools.js';
import { addRegisterCommands } from './register.js';
import { changesTable, devicePage } from './views.js';

export function addDeviceCommands(program: Command): void {
  const devices = program
    .command('devices')
    .description('see what each device holds; relabel, revoke and retire devices');
  addListCommand(devices);
  devices
    .command('show')
    .description('show one device with its locks, findings, clients, sessions and recent changes')
    .argument(...DEVICE)
    .option('--all', 'list the findings that break no lock too, and every event and session')
    .action(show);
  devices
    .command('history')
    .description("list every change of a device's locks, oldest first")
    .argument(...DEVICE)
    .action(history);
  devices
    .command('label')
    .description("set and remove a device's labels, which decide its policy")
    .argument(...DEVICE)
    .argument('[key=value...]', 'labels to set', addLabel)
    .option('--remove <key>', 'a label to remove; repeat for more', addText)
    .action(label);
  devices
    .command('revoke')
    .description('refuse a device from now on; its policy stays installed')
    .argument(...DEVICE)
    .action(revoke);
  addDeviceProveCommand(devices);
  addRegisterCommands(devices);
  addPoolsCommand(devices);
  addOfflineCommands(devices);
}

async function show(name: string, { all = false }: { all?: boolean }, command: Command): Promise<void> {
  const client = connect();
  const params = { id: await findDevice(client, name) };
  const device = await client.call(deviceRoutes.show, { params });
  const events = await everyPage((query) => client.call(deviceRoutes.events, { params, query }));
  const lately = { device: params.id, since: new Date(Date.now() - SESSION_DAYS * 86_400_000).toISOString() };
  const sessions = await everyPage((paging) =>
    client.call(activityRoutes.sessions, { query: { ...lately, ...paging } }),
  );
  answer(command, { ...device, events, sessions }, () => devicePage(device, events, sessions, all));
  if (!device.revokedAt) await warnOfLabels(client, device.labels);
}

async function history(name: string, _: unknown, command: Command): Promise<void> {
  const client = connect();
  const params = { id: await findDevice(client, name) };
  const changes = await everyPage((query) => client.call(deviceRoutes.history, { params, query }));
  answer(command, changes, () => (changes.length > 0 ? changesTable(changes) : 'It has never reported.'));
}

async function label(
  name: string,
  given: Labels,
  { remove = [] }: { remove?: string[] },
  command: Command,
): Promise<void> {
  const set = { ...given };
  if (Object.keys(set).length + remove.length === 0)
    throw usageError('Give KEY=VALUE to set, or --remove KEY.');
  const client = connect();
  const params = { id: await findDevice(client, name) };
  const { labels: before } = await client.call(deviceRoutes.show, { params });
  const kept = Object.entries(before).filter(([key]) => !remove.includes(key));
  await confirmLabels(client, { ...Object.fromEntries(kept), ...set }, params.id);
  const outcome = await client.submit(deviceRoutes.label, { params, body: { set, remove } });
  answerChange(command, outcome, ({ hostname, labels, assigned }) => {
    const policy = assigned ? `It is assigned ${policyCell(assigned)}.` : 'No policy matches it.';
    return plain(`${hostname} now has ${labelsCell(labels, 'no labels')}. ${policy}`);
  });
}

async function revoke(name: string, _: unknown, command: Command): Promise<void> {
  const client = connect();
  const device = await client.call(deviceRoutes.revoke, { params: { id: await findDevice(client, name) } });
  answer(command, device, () =>
    plain(`Revoked ${device.hostname} (${device.id}). Its policy stays installed.`),
  );
}
