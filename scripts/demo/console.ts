// A server on a scratch database, with a simulated fleet to look at. It runs until Ctrl-C.
import { once } from 'node:events';
import { style } from '@lockstep/terminal';
import { newSecret } from '@lockstep/trust';
import { startServer } from '../../test/support/server.js';
import { Fleet } from '../fleet/fleet.js';
import { Company, hire, type Tokens } from './company.js';
import type { Stage } from './stage.js';

export async function showConsole(
  { signal, cleanUps }: Stage,
  { devices, port }: { devices: number; port: number },
): Promise<void> {
  const step = (title: string): void => {
    signal.throwIfAborted();
    console.log(title);
  };
  step('Starting a server on a scratch database.');
  const server = await startServer({ port, env: { LOCKSTEP_ADMIN_TOKEN: newSecret() } });
  const fleet = new Fleet(server.client);
  cleanUps.push(
    () => server.remove(),
    () => fleet.stop(),
  );
  signal.addEventListener('abort', () => void fleet.stop());
  void server.running.ended.then(() => fleet.stop());

  const tokens = await hire(server);
  const company = new Company(server.url, tokens, fleet);
  step(`Enrolling ${devices} simulated devices.`);
  await company.enroll(devices);
  step('Publishing changes, and waiting for the devices to report them.');
  await company.makeHistory();
  step('Sending four weeks of activity.');
  await company.makeActivity();
  step('Starting a rollout, and asking for approvals.');
  await company.leaveWorkOpen();
  console.log(welcome(server.url, tokens));

  if (!fleet.ended.aborted) await once(fleet.ended, 'abort');
  if (signal.aborted) return console.log('\nStopped. Nothing is kept.');
  const { exitCode, signalCode } = server.running.child;
  if (exitCode === null && signalCode === null) fleet.ended.throwIfAborted();
  throw new Error(
    `The server stopped. Its last lines:\n${server.running.output().split('\n').slice(-6).join('\n')}`,
  );
}

function welcome(url: string, tokens: Tokens): string {
  const lines = Object.entries(tokens).map(([role, token]) => `  ${role.padEnd(9)} ${token}`);
  return `
The console is at ${style.bold(url)}. Sign in with the token of a role:

${lines.join('\n')}

The same tokens work in another terminal:

  LOCKSTEP_URL=${url} LOCKSTEP_TOKEN=TOKEN npx lockstep devices list

The devices are simulated, and labelled so. Ctrl-C stops everything and deletes the data.`;
}
