// How long a running daemon takes to report a publish, to undo tampering, and to report an override and a refused host.
import { rmSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { activityRoutes, deviceRoutes, enrollmentRoutes, type Device } from '@lockstep/protocol';
import { MANAGED_FILE, scratchDevice } from '../test/support/device.js';
import { startPostgres } from '../test/support/postgres.js';
import { startServer } from '../test/support/server.js';
import { fileHas, publishRound } from './rounds.js';

const ROUNDS = 15;
/** So that each round finds the daemon idle. */
const REST_MS = 1200;

const postgres = await startPostgres({ durable: true });
const server = await startServer({ databaseUrl: await postgres.createDatabase() });
const device = scratchDevice();
device.write('/etc/passwd', 'dev:x:42000:100::/home/dev:/bin/sh\n');
device.write('/home/dev/.claude/settings.json', {});

async function until(isShown: () => Promise<boolean>): Promise<void> {
  const deadline = performance.now() + 30_000;
  while (!(await isShown())) {
    if (performance.now() > deadline) throw new Error('The server never showed the change.');
    await delay(20);
  }
}

function serverShows(matches: (shown: Device) => boolean): Promise<void> {
  return until(async () => (await server.client.call(deviceRoutes.list, { query: {} })).items.some(matches));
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
    times.push(performance.now() - started);
  }
  const [median = NaN, slowest] = [times.sort((a, b) => a - b)[ROUNDS >> 1], Math.max(...times)];
  console.log(
    `${what}: median ${median.toFixed(1)} ms, slowest ${slowest.toFixed(1)} ms (target: ${targetMs})`,
  );
  if (slowest > targetMs) process.exitCode = 1;
}

await publishRound(server, 0);
const { token } = await server.client.call(enrollmentRoutes.create, { body: {} });
await device.enroll({ url: server.url, token });
const daemon = device.startAgent(['daemon']);
try {
  await measure('Publish call until the server shows the revision', 1000, async (round) => {
    await publishRound(server, round);
    await serverShows(({ policy }) => policy?.revision === round + 1);
  });
  await measure('File deleted until it is restored', 1000, () => {
    const restored = fileHas(device, 'round');
    rmSync(device.path(MANAGED_FILE));
    return restored;
  });
  await measure("User's override until the server shows it", 2000, (round) => {
    device.write('/home/dev/.claude/settings.json', {
      sandbox: { excludedCommands: round % 2 ? ['sh *'] : [] },
    });
    return serverShows(({ locks }) => locks.sandbox.state === (round % 2 ? 'broken' : 'held'));
  });
  // Each round but the first falls in the rest that the daemon takes after a batch.
  await measure('Start of a refused command until the server lists its host', 10_000, async (round) => {
    const q = `refused${round}.test`;
    await device.agent(['run', '--', 'curl', `http://${q}/`], { cwd: device.path('/home/dev') });
    await until(
      async () => (await server.client.call(activityRoutes.list, { query: { q } })).items.length > 0,
    );
  });
} finally {
  await daemon.stop();
  await server.remove();
  await postgres.stop();
  device.remove();
}
