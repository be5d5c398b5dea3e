// What a device sends and the server stores, beside the released build: an unchanged `sync`, and a user who rewrites
// settings in a loop.
import { setTimeout as delay } from 'node:timers/promises';
import { LOCK_CHANGES, OTHER_CHANGES, type Allowance } from '@lockstep/protocol';
import { meteredDevice, type MeteredDevice } from '../test/support/metered-device.js';
import { sql, startPostgres } from '../test/support/postgres.js';
import { startServer } from '../test/support/server.js';
import { USER_FILE } from '../test/support/workstation.js';
import { releasedBuild } from './peers/released.js';

const TARGET_BYTES = 3000;
const LOOP_MS = 20_000;
const REWRITE_MS = 100;
const DAY_MS = 86_400_000;

/** Every rewrite gives the user's findings a value that they never had. */
const LOOPS = {
  'a setting that changes no lock': (turn: number) => ({
    sandbox: { network: { allowedDomains: [`t${turn}.test`] } },
  }),
  'one that breaks a lock and mends it': (turn: number) =>
    turn % 14 < 7
      ? { sandbox: { excludedCommands: [`t${turn} *`] } }
      : LOOPS['a setting that changes no lock'](turn),
};

const postgres = await startPostgres();

async function withDevice<T>(
  projects: number,
  build: string | undefined,
  measure: (device: MeteredDevice, databaseUrl: string) => Promise<T>,
): Promise<T> {
  const databaseUrl = await postgres.createDatabase();
  const server = await startServer({ databaseUrl, build });
  try {
    const device = await meteredDevice(server, projects, build);
    return await measure(device, databaseUrl).finally(() => device.remove());
  } finally {
    await server.remove();
  }
}

/** The rows that reports add, as PostgreSQL compresses them. Indexes are left out. */
async function stored(databaseUrl: string): Promise<{ reports: number; states: number; bytes: number }> {
  const columns = await sql(
    databaseUrl,
    `SELECT table_name AS name, string_agg(format('coalesce(pg_column_size(%I), 0)', column_name), ' + ') AS size
     FROM information_schema.columns WHERE table_name IN ('reports', 'report_states', 'observations') GROUP BY 1`,
  );
  const total = { reports: 0, states: 0, bytes: 0 };
  for (const { name, size } of columns) {
    const [{ count, bytes }] = (await sql(
      databaseUrl,
      `SELECT count(*), sum(24 + ${size}) AS bytes FROM ${name}`,
    )) as [Record<'count' | 'bytes', string>];
    if (name === 'reports') total.reports = Number(count);
    if (name === 'report_states') total.states = Number(count);
    total.bytes += Number(bytes);
  }
  return total;
}

async function unchangedSync(device: MeteredDevice, databaseUrl: string): Promise<number> {
  await device.agent(['prove']);
  const before = await stored(databaseUrl);
  const { length } = await device.sync();
  if ((await stored(databaseUrl)).reports !== before.reports + 1) throw new Error('No report was stored.');
  return length;
}

/** For each loop: how many reports it makes a second before any limit is reached, and what each adds. */
async function loops(
  device: MeteredDevice,
  databaseUrl: string,
): Promise<{ perDay: number; bytesEach: number }[]> {
  const daemon = device.startAgent(['daemon']);
  try {
    await daemon.prints(/proved|proof/);
    const results = [];
    let turn = 0;
    for (const settingsAt of Object.values(LOOPS)) {
      const [before, started] = [await stored(databaseUrl), performance.now()];
      for (; performance.now() - started < LOOP_MS; await delay(REWRITE_MS))
        device.write(USER_FILE, settingsAt(turn++));
      const after = await stored(databaseUrl);
      const reports = after.reports - before.reports;
      if (reports === 0) throw new Error('The loop was not reported.');
      results.push({
        perDay: (reports * DAY_MS) / LOOP_MS,
        bytesEach: (after.bytes - before.bytes) / reports,
      });
    }
    return results;
  } finally {
    await daemon.stop();
  }
}

/** Of a first day, which starts with a full allowance. */
const mostPerDay = ({ burst, perHour, least }: Allowance): number => (burst + 24 * perHour) / least;

try {
  const released = await releasedBuild();
  console.log('| Sent by an unchanged sync | Released | Today | At most |\n| --- | --- | --- | --- |');
  for (const projects of [0, 200]) {
    const theirs = await withDevice(projects, released, unchangedSync);
    const ours = await withDevice(projects, undefined, unchangedSync);
    if (ours >= TARGET_BYTES) process.exitCode = 1;
    console.log(`| ${projects} projects | ${theirs} bytes | ${ours} bytes | ${TARGET_BYTES} |`);
  }

  const [theirs, ours] = [await withDevice(400, released, loops), await withDevice(400, undefined, loops)];
  const limits = [mostPerDay(OTHER_CHANGES), mostPerDay(OTHER_CHANGES) + mostPerDay(LOCK_CHANGES)];
  const day = ({ perDay = NaN, bytesEach = NaN } = {}, limit = Infinity): string => {
    const reports = Math.min(perDay, limit);
    return `${((reports * bytesEach) / 1e6).toFixed(1)} MB: ${reports} reports of ${bytesEach.toFixed(0)} bytes`;
  };
  console.log('\n| Stored in a day, with 400 projects | Released | Today, at most |\n| --- | --- | --- |');
  for (const [index, name] of Object.keys(LOOPS).entries())
    console.log(`| A loop on ${name} | ${day(theirs[index])} | ${day(ours[index], limits[index])} |`);
  console.log(
    `\nA day is worked out from ${LOOP_MS / 1000} seconds, and for today's daemon from its allowances.`,
  );
} finally {
  await postgres.stop();
}
