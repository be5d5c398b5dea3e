// How long a running daemon takes to install a publish, to undo tampering and to report an override.
import { existsSync, rmSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { deviceRoutes, enrollmentRoutes, policyRoutes, type Device } from '@lockstep/protocol';
import { MANAGED_FILE, scratchDevice } from '../test/support/device.js';
import { startServer } from '../test/support/server.js';

const ROUNDS = 15;
/** So that each round finds the daemon idle. */
const REST_MS = 1200;

const [server, device] = [await startServer(), scratchDevice()];
device.write('/etc/passwd', 'dev:x:42000:100::/home/dev:/bin/sh\n');
device.write('/home/dev/.claude/settings.json', {});

async function publish(round: number): Promise<void> {
  const allowedDomains = Array.from({ length: 200 }, (_, index) => `host${index}.round${round}.test`);
  const text = JSON.stringify({ sandbox: { enabled: true, network: { allowedDomains } } });
  await server.client.call(policyRoutes.publish, { body: { policies: [{ file: 'bench.json', text }] } });
}

function fileHas(text: string): Promise<void> {
  return new Promise((resolve) => {
    const watcher = watch(dirname(device.path(MANAGED_FILE)), () => {
      if (!existsSync(device.path(MANAGED_FILE)) || !device.read(MANAGED_FILE).includes(text)) return;
      watcher.close();
      resolve();
    });
  });
}

async function serverShows(matches: (shown: Device) => boolean): Promise<void> {
  const deadline = performance.now() + 30_000;
  while (!(await server.client.call(deviceRoutes.list, { query: {} })).items.some(matches)) {
    if (performance.now() > deadline) throw new Error('The server never showed the change.');
    await delay(20);
  }
}

async function measure(
  what: string,
  targetMs: number,
  round: (index: number) => Promise<unknown>,
): Promise<void> {
  const times: number[] = [];
  for (let index = 1; index <= ROUNDS; index++) {
    await delay(REST_MS);
    const started = performance.now();
    await round(index);
    times.push(Math.round(performance.now() - started));
  }
  const [median, slowest] = [times.sort((a, b) => a - b)[ROUNDS >> 1], Math.max(...times)];
  console.log(`${what}: median ${median} ms, slowest ${slowest} ms (target: ${targetMs})`);
  if (slowest > targetMs) process.exitCode = 1;
}

await publish(0);
const { token } = await server.client.call(enrollmentRoutes.create, { body: {} });
await device.enroll({ url: server.url, token });
const daemon = device.startAgent(['daemon']);
try {
  await measure('Publish call until the file is installed', 1000, (round) =>
    Promise.all([fileHas(`round${round}.`), publish(round)]),
  );
  await measure('Publish call until the server shows the revision', 1000, async (round) => {
    await publish(ROUNDS + round);
    await serverShows(({ policy }) => policy?.revision === ROUNDS + round + 1);
  });
  await measure('File deleted until it is restored', 1000, () => {
    const restored = fileHas('round');
    rmSync(device.path(MANAGED_FILE));
    return restored;
  });
  await measure("User's override until the server shows it", 2000, (round) => {
    device.write('/home/dev/.claude/settings.json', {
      sandbox: { excludedCommands: round % 2 ? ['sh *'] : [] },
    });
    return serverShows(({ locks }) => locks.sandbox.state === (round % 2 ? 'broken' : 'held'));
  });
} finally {
  await daemon.stop();
  await server.remove();
  device.remove();
}
