// A publish to a waiting fleet, on this checkout's server, the released server and a bare one:
// `npx tsx bench/fleet.ts [DEVICES] [--only today|released|bare] [--rounds N] [--profile FOLDER]`.
import { loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { makeCertificate } from '../test/support/certificate.js';
import { startPostgres } from '../test/support/postgres.js';
import { scratch } from '../test/support/programs.js';
import { Replicas, startBare, type Servers } from './fleet/servers.js';
import { Stage, type Round } from './fleet/stage.js';
import { heading, leasedSeconds, printRounds, row, storedSeconds } from './fleet/table.js';
import { releasedBuild } from './peers/released.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string' },
    rounds: { type: 'string', default: '3' },
    profile: { type: 'string' },
  },
});
const [DEVICES, ROUNDS] = [Number(positionals[0] ?? 10_000), Number(values.rounds)];
if (!Number.isInteger(DEVICES / 10) || DEVICES < 10) throw new Error('DEVICES must be a multiple of 10.');

const SERVERS = {
  today: { title: 'This server', start: () => Replicas.start(postgres, { profile: values.profile }) },
  released: {
    title: 'The released server',
    start: async () => Replicas.start(postgres, { release: await releasedBuild() }),
  },
  bare: { title: 'The bare server', start: startBare },
};

async function measure(name: keyof typeof SERVERS, devices = DEVICES): Promise<Round[]> {
  const servers: Servers = await SERVERS[name].start();
  return Stage.with(servers, devices, (stage) => publishes(name, stage, devices));
}

async function publishes(name: keyof typeof SERVERS, stage: Stage, devices: number): Promise<Round[]> {
  const rounds = await stage.rounds(ROUNDS);
  printRounds(SERVERS[name].title, rounds, devices, name === 'today' ? { adminMs: 100 } : {});
  return rounds;
}

/** On a server started afresh, so that its growth is the devices' alone. */
async function waiting(stage: Stage<Replicas>): Promise<void> {
  await stage.disconnect();
  await stage.servers.restart();
  const empty = stage.residentBytes();
  await stage.connect();
  const { servers, database } = await stage.idle();
  heading('While the fleet waits');
  row('Memory for a device', (stage.residentBytes() - empty) / DEVICES / 1000, ' KB', 30);
  row("The server's share of a core", 100 * servers, '%', 10);
  row("PostgreSQL's share", 100 * database, '%');
}

async function withTls(stage: Stage<Replicas>): Promise<void> {
  const folder = scratch();
  try {
    await stage.disconnect();
    await stage.servers.restart(await makeCertificate(folder.path, 'server', 'IP:127.0.0.1'));
    await stage.connect();
    printRounds('This server with TLS', [await stage.round()], DEVICES);
    row("The server's memory", stage.residentBytes() / 1e6, ' MB');
  } finally {
    folder.remove();
  }
}

async function compare(): Promise<void> {
  const [released, bare] = [await measure('released'), await measure('bare')];
  const today = await Stage.with(await SERVERS.today.start(), DEVICES, async (stage) => {
    const rounds = await publishes('today', stage, DEVICES);
    await waiting(stage);
    await withTls(stage);
    return rounds;
  });
  const small = await measure('today', DEVICES / 10);
  heading('This server against the others');
  row('Until leased, against the bare server', leasedSeconds(today) / leasedSeconds(bare), ' times', 1.2);
  row("The released server's, against the same", leasedSeconds(released) / leasedSeconds(bare), ' times');
  row(
    'Until stored, against the released server',
    storedSeconds(today) / storedSeconds(released),
    ' times',
    0.4,
  );
  row(
    'Until leased, against a tenth of the devices',
    leasedSeconds(today) / leasedSeconds(small),
    ' times',
    12,
  );
  row(
    'Until stored, against a tenth of the devices',
    storedSeconds(today) / storedSeconds(small),
    ' times',
    12,
  );
}

const postgres = await startPostgres({ durable: true });
try {
  if (values.only === undefined) await compare();
  else if (values.only in SERVERS) await measure(values.only as keyof typeof SERVERS);
  else throw new Error(`--only takes one of: ${Object.keys(SERVERS).join(', ')}.`);
  console.log(`\nload average: ${loadavg()[0]?.toFixed(1)}`);
} finally {
  await postgres.stop();
}
