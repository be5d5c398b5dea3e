// How pruning grows with the rows, beside the release: `npx tsx bench/pruning.ts [DEVICES]`, and then ten times as many.
// Half of each device's reports, observations and proofs are past the retention, and so is an ephemeral device for each.
import { enrollmentRoutes } from '@lockstep/protocol';
import { sql, startPostgres } from '../test/support/postgres.js';
import { startServer } from '../test/support/server.js';
import { heading, row } from './fleet/table.js';
import { releasedBuild } from './peers/released.js';
import { cpuMsOf } from './processes.js';

const DEVICES = Number(process.argv[2] ?? 1000);
const ROWS = 100;
/** Ten times the rows, with room for noise. */
const MOST_GROWTH = 12;

/** A device's rows lie together, as after a restore, so the old ones are spread over the whole table. */
const seed = (devices: number, isRelease: boolean): string => `
  INSERT INTO devices (id, key_id, public_key, credential_hash, credential_counter, enrollment_id, labels, hostname,
    platform, agent_version, enrolled_at, ephemeral, retired_at)
  SELECT gen_random_uuid(), n, '{}', n, 1, (SELECT id FROM enrollments), '{}', n, 'linux', '0.1.0',
    now() - interval '3 years', n % 2 = 0, CASE WHEN n % 2 = 0 THEN now() - interval '3 years' END
  FROM generate_series(1, ${2 * devices}) n;
  CREATE TEMP TABLE times AS SELECT id, n, at, (extract(epoch FROM at) * 1000)::bigint AS ms
  FROM devices, generate_series(1, CASE WHEN ephemeral THEN 1 ELSE ${ROWS} END) n, LATERAL (
    SELECT now() - CASE WHEN n <= ${ROWS / 2} THEN interval '2 years' ELSE interval '6 days' END
      + n * interval '1 hour' + position * interval '1 ms' AS at) dated;
  INSERT INTO reports SELECT id, n, at, at, repeat(md5(n::text), 8) FROM times;
  INSERT INTO observations (device_id, number, facts, cover, reported_ms, starts_ms, ends_ms${isRelease ? '' : ', reasons, behind'})
  SELECT id, n, '{}', '[]', ms, ms, ms + 3600000${isRelease ? '' : ", '{}', '[]'"} FROM times;
  INSERT INTO device_proofs SELECT id, n, at, '[]' FROM times;
  ANALYZE`;

const postgres = await startPostgres();

/** The database's processor time, in seconds, from a server's start until it has pruned. */
async function pruningSeconds(devices: number, build?: string): Promise<number> {
  const databaseUrl = await postgres.createDatabase();
  const server = await startServer({ databaseUrl, ...(build && { build }) });
  try {
    await server.client.call(enrollmentRoutes.create, { body: {} });
    await server.stop();
    await sql(databaseUrl, seed(devices, build !== undefined));
    await sql(databaseUrl, 'CHECKPOINT');
    const before = cpuMsOf(postgres.pid);
    await server.restart();
    await server.running.prints(/pruned old history/);
    const seconds = (cpuMsOf(postgres.pid) - before) / 1000;
    const counts = ['reports', 'observations', 'device_proofs'].map(
      (table) => `(SELECT count(*) FROM ${table})`,
    );
    const rows = await sql(databaseUrl, `SELECT (${counts.join('+')})::int AS left`);
    const [{ left }] = rows as [{ left: number }];
    // Each device's last proofs from before the boundary stay. So does its last observation, or in the release an
    // ephemeral device's proofs.
    if (left !== devices * (1.5 * ROWS + 2)) throw new Error(`${left} rows are left.`);
    return seconds;
  } finally {
    await server.remove();
  }
}

try {
  for (const build of [undefined, await releasedBuild()]) {
    const [small, large] = [await pruningSeconds(DEVICES, build), await pruningSeconds(10 * DEVICES, build)];
    heading(`${build ? 'The release' : 'Pruning'}, in the database's processor time`);
    row(`${(3 * ROWS * DEVICES).toLocaleString('en')} rows`, small, ' s');
    row('Ten times as many', large, ' s');
    row('Growth', large / small, ' times', build ? undefined : MOST_GROWTH);
  }
} finally {
  await postgres.stop();
}
