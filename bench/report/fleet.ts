// A month of a fleet's history, by SQL. It is the same in the released schema and in today's, and no two devices are alike.
import { mapLocks } from '@lockstep/model';
import { sql } from '../../test/support/postgres.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const FROM = (Math.floor(Date.now() / DAY) - 30) * DAY;
export const PERIOD = { from: new Date(FROM).toISOString(), to: new Date(FROM + 30 * DAY).toISOString() };

/** As long as a held lock's usual reason. */
const REASON = 'No scanned file uses the routes left open: a setting. '.repeat(4);

/** SQL for a number from 0 until `below`, which depends only on the device, the salt and the day. */
const drawn = (below: number, salt: number, day = '0'): string =>
  `((hashint8(position * 4096::bigint + ${day} * 64 + ${salt}) & 2147483647) % ${below})`;
const dateOf = (ms: string): string => `to_timestamp((${ms}) / 1000.0)`;
const isoOf = (ms: string): string =>
  `to_char(${dateOf(ms)} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
const digestOf = (revision: string): string =>
  `encode(sha256(convert_to(position % 4 || ' ' || ${revision}, 'UTF8')), 'hex')`;
const eachLock = (value: (name: string) => string): string =>
  `json_build_object(${Object.entries(mapLocks(value))
    .map(([name, text]) => `'${name}', ${text}`)
    .join()})`;

/**
 * Laptops in twelve time zones, awake for six to ten hours on most days, each from its own millisecond. Four policies get
 * two new revisions each. One device in 25 has a lapse with its own reason, one in 10 proves its policy, one in 50 enrols
 * during the month and one in 100 retires. One stretch in 20 is reported late.
 */
export async function seed(url: string, devices: number): Promise<void> {
  const reasons = await sql(
    url,
    `SELECT FROM information_schema.columns
     WHERE table_name = 'observations' AND column_name = 'reasons'`,
  );
  const today = (text: string): string => (reasons.length > 0 ? text : '');
  const held = `json_build_object('state', 'held', 'basis', CASE WHEN ${drawn(3, 1)} = 0 THEN 'enforced' ELSE 'observed' END)`;
  const broken = `json_build_object('state', 'broken', 'basis', NULL,
    'reason', 'sandbox.excludedCommands in /home/user' || position || '/.claude/settings.json takes effect.')`;
  const lockOf = (name: string): string => {
    if (name === 'failIfUnavailable')
      return `CASE WHEN position % 4 = 3 THEN '{"state":"off","basis":null}' ELSE ${held} END`;
    return `CASE WHEN phase = 1 THEN ${broken} ELSE ${held} END`;
  };
  const provedAt = isoOf(`${FROM + 27 * DAY} + ${drawn(DAY, 2)}`);
  await sql(
    url,
    `SET work_mem = '256MB'; SET jit = off;
     INSERT INTO enrollments (id, hash, labels, uses, used, created_at, expires_at)
     VALUES (gen_random_uuid(), '', '{}', 1, 1, now(), now());

     INSERT INTO devices (id, key_id, public_key, credential_hash, credential_counter, enrollment_id, labels, hostname,
       platform, agent_version, enrolled_at, revoked_at, retired_at, serial, owner)
     SELECT overlay(overlay(md5(position::text) PLACING '4' FROM 13) PLACING '8' FROM 17)::uuid, position, '{}', position, 1,
       (SELECT id FROM enrollments), jsonb_build_object('team', 'team-' || ${drawn(40, 3)}, 'site', 'site-' || ${drawn(12, 4)}),
       'laptop-' || position, CASE WHEN ${drawn(3, 5)} = 0 THEN 'linux' ELSE 'macos' END, '0.1.0',
       ${dateOf(`${FROM} + CASE WHEN ${drawn(50, 6)} = 0 THEN 1 ELSE -20 END * ${drawn(20 * DAY, 7)}::bigint`)},
       retired, retired, upper(left(md5('s' || position), 10)), 'user' || position || '@example.com'
     FROM generate_series(1, ${devices}) position, LATERAL (SELECT
       CASE WHEN ${drawn(100, 8)} = 0 THEN ${dateOf(`${FROM + 20 * DAY} + ${drawn(10 * DAY, 9)}`)} END AS retired) ended;

     WITH awake AS (
       SELECT id, position, at, at + ${6 * HOUR} + ${drawn(4 * HOUR, 10, 'd')} AS until, (${drawn(20, 11, 'd')} = 0)::int AS late,
         1 + (d >= 7 + position % 4)::int + (d >= 18 + position % 4 * 2)::int AS revision,
         CASE WHEN ${drawn(25, 12)} > 0 THEN 0 ELSE (d >= ${drawn(27, 13)})::int + (d > ${drawn(27, 13)} + ${drawn(3, 14)})::int END AS phase
       FROM devices, generate_series(0, 29) d,
         LATERAL (SELECT ${FROM} + d * ${DAY}::bigint + ${drawn(12, 4)} * ${HOUR} + ${drawn(HOUR, 15, 'd')} AS at) shift
       WHERE ${drawn(100, 16, 'd')} < CASE WHEN d % 7 < 5 THEN 95 ELSE 15 END
         AND ${dateOf('at')} BETWEEN enrolled_at AND coalesce(retired_at, 'infinity')
     ), spans AS (
       SELECT id, position, revision, phase, min(at) AS starts, max(until) AS ends,
         ('[' || string_agg('[' || at || ',' || until || ',' || late ${today(`|| ',' || (at % 900 + late * 600000)`)} || ']', ',' ORDER BY at) || ']')::json AS cover
       FROM awake GROUP BY position, id, revision, phase)
     INSERT INTO observations (device_id, number, facts, cover, lease_ends_ms, reported_ms, starts_ms, ends_ms ${today(', reasons, behind')})
     SELECT id, revision + phase, replace(replace(json_build_object('locks', ${eachLock(lockOf)},
         'policy', json_build_object('name', 'policy-' || position % 4, 'revision', revision, 'digest', ${digestOf('revision')}),
         'doubt', NULL)::text, '" : ', '":'), ', "', ',"')::json,
       cover, ends + ${DAY}, ends, starts, ends ${today(`, '${JSON.stringify(mapLocks(() => REASON))}', '[]'`)}
     FROM spans ORDER BY starts;

     INSERT INTO device_proofs (device_id, counter, reported_at, proofs)
     SELECT id, 1, ${dateOf(String(FROM + 28 * DAY))}, json_build_array(json_build_object('runtime', 'srt', 'version', '0.0.84',
       'digest', ${digestOf('3')}, 'ranAt', ${provedAt}, 'result', 'proved', 'reason', NULL,
       'locks', ${eachLock(() => `json_build_object('result', 'proved', 'provedAt', ${provedAt})`)}))
     FROM devices WHERE ${drawn(10, 17)} = 0`,
  );
  await sql(url, 'VACUUM ANALYZE');
}
