// How long a running daemon takes to install a publish, beside OPA, to undo tampering, and to report an override and a
// refused host.
import { existsSync, rmSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import {
  activityRoutes,
  deviceRoutes,
  enrollmentRoutes,
  policyRoutes,
  type Device,
} from '@lockstep/protocol';
import { MANAGED_FILE, scratchDevice } from '../test/support/device.js';
import { startPostgres } from '../test/support/postgres.js';
import { startServer } from '../test/support/server.js';
import { startOpa } from './peers/opa.js';

const ROUNDS = 15;
/** So that each round finds the daemon idle. */
const REST_MS = 1200;
const TIMES_OPA = 3;

const domainsOf = (round: number): string[] =>
  Array.from({ length: 200 }, (_, index) => `host${index}.round${round}.test`);

const opa = await startOpa(domainsOf(0));
const postgres = await startPostgres({ durable: true });
const server = await startServer({ databaseUrl: await postgres.createDatabase() });
const device = scratchDevice();
device.write('/etc/passwd', 'dev:x:42000:100::/home/dev:/bin/sh\n');
device.write('/home/dev/.claude/settings.json', {});

async function publish(round: number): Promise<void> {
  const allowedDomains = domainsOf(round);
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

/** Prints the times, and returns their median. */
function report(what: string, times: number[], targetMs?: number): number {
  const [median = NaN, slowest] = [times.sort((a, b) => a - b)[ROUNDS >> 1], Math.max(...times)];
  const target = targetMs === undefined ? '' : ` (target: ${targetMs})`;
  console.log(`${what}: median ${median.toFixed(1)} ms, slowest ${slowest.toFixed(1)} ms${target}`);
  if (slowest > (targetMs ?? Infinity)) process.exitCode = 1;
  return median;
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
  report(what, times, targetMs);
}

async function compareWithOpa(): Promise<void> {
  const [answered, installed, active]: [number[], number[], number[]] = [[], [], []];
  for (let round = 1; round <= ROUNDS; round++) {
    const release = await opa.prepare(domainsOf(round));
    await delay(REST_MS);
    active.push(await release());
    await delay(REST_MS);
    const started = performance.now();
    await Promise.all([
      fileHas(`round${round}.`).then(() => installed.push(performance.now() - started)),
      publish(round).then(() => answered.push(performance.now() - started)),
    ]);
  }
  report('Publish call until it is answered', answered);
  const ours = report('Publish call until the file is installed', installed, 1000);
  const ratio = ours / report("OPA, from a bundle's release until it is active", active);
  console.log(`Against OPA: ${ratio.toFixed(2)} times (target: ${TIMES_OPA})`);
  if (!(ratio <= TIMES_OPA)) process.exitCode = 1;
}

await publish(0);
const { token } = await server.client.call(enrollmentRoutes.create, { body: {} });
await device.enroll({ url: server.url, token });
const daemon = device.startAgent(['daemon']);
try {
  await compareWithOpa();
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
  // Each round but the first falls in the rest that the daemon takes after a batch.
  await measure('Start of a refused command until the server lists its host', 10_000, async (round) => {
    const q = `refused${round}.test`;
    await device.agent(['run', '--', 'curl', `http://${q}/`], { cwd: device.path('/home/dev') });
    await until(
      async () => (await server.client.call(activityRoutes.list, { query: { q } })).items.length > 0,
    );
  });
} finally {
  await Promise.all([daemon.stop(), opa.stop()]);
  await server.remove();
  await postgres.stop();
  device.remove();
}
