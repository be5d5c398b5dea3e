// One publish to a large connected fleet, on replicas that share this machine with the simulated devices and
// PostgreSQL: `npx tsx bench/replicas.ts [DEVICES] [REPLICAS]`. The full size takes about 8 GiB.
import { loadavg } from 'node:os';
import { clockMs } from '../scripts/fleet/swarm.js';
import { startPostgres } from '../test/support/postgres.js';
import { Replicas } from './fleet/servers.js';
import { Stage } from './fleet/stage.js';
import { printRounds, row } from './fleet/table.js';

const DEVICES = Number(process.argv[2] ?? 100_000);
/** A device may have two connections, and a process may be limited to 20,000 files. */
const REPLICAS = Number(process.argv[3] ?? Math.ceil(DEVICES / 9500));
if (![DEVICES, REPLICAS].every((count) => Number.isInteger(count) && count > 0))
  throw new Error('DEVICES and REPLICAS must be whole numbers.');
/** What a replica may open, and a few for this benchmark. */
const DATABASE_CONNECTIONS = 18 * REPLICAS + 10;

const started = clockMs();
const postgres = await startPostgres({ durable: true, connections: DATABASE_CONNECTIONS });
try {
  const replicas = await Replicas.start(postgres, { replicas: REPLICAS });
  await Stage.with(replicas, DEVICES, async (stage) => {
    const waiting = await replicas.waitingDevices();
    console.log(`Set up in ${Math.round((clockMs() - started) / 1000)} s.`);
    printRounds(`${REPLICAS} replicas`, [await stage.round()], DEVICES, { leasedSeconds: 20 });
    // A few are always between two polls.
    row('Devices with no poll open before the publish', 100 * (1 - waiting / DEVICES), '%', 5);
    row('Memory of each replica afterwards', stage.residentBytes() / REPLICAS / 1e6, ' MB');
    const troubles = replicas.troubles();
    row("Warnings and errors in the replicas' logs", troubles.length, '', 0);
    console.log("\nEvery lease is verified, and every device's report of it is in the database.");
    for (const line of troubles.slice(0, 10)) console.log(line);
  });
  console.log(`\nload average: ${loadavg()[0]?.toFixed(1)}`);
} finally {
  await postgres.stop();
}
