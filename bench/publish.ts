// From a publish call until a running daemon has installed the file, beside the released build and OPA.
// Run: npx tsx bench/publish.ts [FOLDER_OF_ANOTHER_BUILD...]
import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { valueAt, type Json } from '@lockstep/model';
import { enrollmentRoutes } from '@lockstep/protocol';
import { scratchDevice } from '../test/support/device.js';
import { startPostgres } from '../test/support/postgres.js';
import { CHECKOUT } from '../test/support/programs.js';
import { startServer } from '../test/support/server.js';
import { startOpa } from './peers/opa.js';
import { releasedBuild } from './peers/released.js';
import { cpuMsBelow } from './processes.js';
import { domainsOf, fileHas, publishRound } from './rounds.js';

const ROUNDS = 15;
/** On a busy machine no round starts later than this, so that the whole run stays under 40 s. */
const LAST_START_MS = 32_000;
const TIMES_OPA = 1;
const STILL_MS = 120;

/** Waits out the scan and the report that follow an installation, so that each round has the machine to itself. */
async function stillness(): Promise<void> {
  for (let before = -Infinity; cpuMsBelow(process.pid) > before + 10; await delay(STILL_MS))
    before = cpuMsBelow(process.pid);
}

const [opa, postgres] = await Promise.all([startOpa(domainsOf(0)), startPostgres({ durable: true })]);
const endings: (() => unknown)[] = [() => postgres.stop(), () => opa.stop()];

interface Contender {
  name: string;
  /** Times one round, and adds to both lists. */
  time(round: number): Promise<void>;
  installed: number[];
  answered: number[];
}

async function startLockstep(name: string, build: string): Promise<Contender> {
  const server = await startServer({ databaseUrl: await postgres.createDatabase(), build });
  const device = scratchDevice('laptop-1', build);
  endings.push(
    () => server.remove(),
    () => device.remove(),
  );
  device.write('/etc/passwd', 'dev:x:42000:100::/home/dev:/bin/sh\n');
  device.write('/home/dev/.claude/settings.json', {});
  await publishRound(server, 0);
  const { token } = await server.client.call(enrollmentRoutes.create, { body: {} });
  await device.enroll({ url: server.url, token });
  const daemon = device.startAgent(['daemon']);
  endings.push(() => daemon.stop());
  await daemon.prints(/is installed/);
  const [installed, answered]: [number[], number[]] = [[], []];

  async function time(round: number): Promise<void> {
    const started = performance.now();
    await Promise.all([
      fileHas(device, `round${round}.`).then(() => installed.push(performance.now() - started)),
      publishRound(server, round).then(() => answered.push(performance.now() - started)),
    ]);
    const settings = device.installed() as Json;
    assert.deepEqual(valueAt(settings, ['sandbox', 'network', 'allowedDomains']), domainsOf(round));
  }
  return { name, time, installed, answered };
}

/** Prints the times, and returns their median. */
function report(what: string, times: number[]): number {
  const sorted = times.toSorted((a, b) => a - b);
  const [fastest, median, slowest] = [0, times.length >> 1, -1].map((place) => sorted.at(place)?.toFixed(1));
  console.log(`${what}: median ${median} ms, from ${fastest} to ${slowest}`);
  return Number(median);
}

try {
  const builds = [
    await startLockstep('This build', CHECKOUT),
    await startLockstep('The released build', await releasedBuild()),
  ];
  for (const folder of process.argv.slice(2)) builds.push(await startLockstep(folder, folder));
  const opaRounds = [];
  for (let round = 1; round <= ROUNDS && (round <= 3 || performance.now() < LAST_START_MS); round++) {
    await stillness();
    opaRounds.push(await opa.publish(domainsOf(round)));
    for (const build of builds) {
      await stillness();
      await build.time(round);
    }
  }

  console.log(`${opaRounds.length} rounds`);
  report(
    'OPA, `opa build` with signing',
    opaRounds.map(({ buildMs }) => buildMs),
  );
  const active = report(
    'OPA, from release until active',
    opaRounds.map(({ activeMs }) => activeMs),
  );
  const whole = report(
    'OPA, both',
    opaRounds.map(({ buildMs, activeMs }) => buildMs + activeMs),
  );
  const [ours = NaN] = builds.map(({ name, installed, answered }) => {
    report(`${name}, until the call is answered`, answered);
    const median = report(`${name}, until the file is installed`, installed);
    const [both, alone] = [median / whole, median / active];
    console.log(
      `  ${both.toFixed(2)} times OPA's both, and ${alone.toFixed(1)} times its release until active`,
    );
    return both;
  });
  console.log(`Target: ${TIMES_OPA.toFixed(1)} times OPA's both${ours <= TIMES_OPA ? '' : '  MISSED'}`);
  if (!(ours <= TIMES_OPA)) process.exitCode = 1;
} finally {
  for (const end of endings.reverse()) await end();
}
