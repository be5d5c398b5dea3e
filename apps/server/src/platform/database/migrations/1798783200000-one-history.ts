// Folds `lock_changes` into `observations`, and brings each device's row in line with its newest observation.
// It imports nothing of the product, whose types move on. The work is done here and not in SQL, because PostgreSQL
// cannot take apart `json` that escapes a NUL.
import type { MigrationInterface, QueryRunner } from 'typeorm';

const BEFORE = `
ALTER TABLE observations ADD reasons json, ADD behind json;
ALTER TABLE devices ADD policy_digest text, ADD behind_since timestamptz, DROP change_count, DROP history_until;

-- No device has been moved to another policy since, so one that lacks its policy has been behind from then at least.
ALTER TABLE fleet_state ADD fleet_wide_version bigint NOT NULL DEFAULT 0;
UPDATE fleet_state SET fleet_wide_version = least(version, (
  SELECT coalesce(floor(extract(epoch FROM max(at)) * 1000), 0) FROM audit_events
  WHERE action LIKE 'policy.%' OR action LIKE 'rollout.%' OR action = 'device.labelled'));
`;

// Every row was written again, and CLUSTER frees the old ones.
const AFTER = `
DROP TABLE lock_changes;
ALTER TABLE observations ALTER reasons SET NOT NULL, ALTER behind SET NOT NULL;
CREATE INDEX devices_behind ON devices (id) WHERE behind_since IS NOT NULL;
CLUSTER observations USING observations_pkey;
CLUSTER devices USING devices_position;
ANALYZE observations, devices;
`;

const DEVICES_AT_ONCE = 100;
const LOCKS = ['sandbox', 'domains', 'readPaths', 'failIfUnavailable'];
const SILENCE_MS = 7_200_000;
const LEEWAY_MS = 300_000;
const NOT_RECORDED = 'The reason was not recorded. The signed report has it.';
/** How the reason starts for a lock that an older agent called `enforced`. */
const OLDER_AGENT = 'This agent does not look at hooks and MCP servers';

interface Lock {
  state: string;
  basis: string | null;
  reason?: string;
}

interface Change extends Lock {
  device_id: string;
  lock: string;
  reason: string;
  before: Lock | null;
  cause: string;
  at: Date;
  received_at: Date | null;
}

type Stretch = [from: number, to: number, late: number, delayMs?: number];

interface Observation {
  device_id: string;
  number: number;
  facts: { locks: Record<string, Lock>; policy: unknown; doubt: string | null; olderAgent?: true };
  reasons?: Record<string, string>;
  cover: Stretch[];
  lease_ends_ms: number | null;
  reported_ms: number;
  starts_ms: number;
  ends_ms: number;
}

interface Device {
  id: string;
  position: number;
  features: string | null;
  reported_at: Date | null;
  reported_verdict: string | null;
  lock_summary: string | null;
  reported: { policy: { digest: string } | null; lease: { policy: unknown } | null; wrongClock?: true };
}

export class OneHistory1798783200000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(BEFORE);
    const [pruned] = await runner.manager.query<[{ before: Date }]>(
      'SELECT pruned_before AS before FROM retention',
    );
    for (let after: number | undefined = 0; after !== undefined;) {
      const devices: Device[] = await runner.manager.query(
        `SELECT id, position, features, reported_at, reported_verdict, lock_summary, reported
         FROM devices JOIN device_states ON device_id = id WHERE position > $1 ORDER BY position LIMIT $2`,
        [after, DEVICES_AT_ONCE],
      );
      await convert(runner, devices, pruned.before.getTime());
      after = devices[DEVICES_AT_ONCE - 1]?.position;
    }
    await runner.query(AFTER);
  }

  down(): Promise<void> {
    return Promise.reject(new Error("Devices' history is not reverted: restore a backup instead."));
  }
}

async function convert({ manager }: QueryRunner, devices: Device[], prunedBefore: number): Promise<void> {
  const ids = devices.map(({ id }) => id);
  const rowsOf = async <Row extends { device_id: string }>(table: string): Promise<Map<string, Row[]>> => {
    const byDevice = new Map(ids.map((id): [string, Row[]] => [id, []]));
    const query = `SELECT * FROM ${table} WHERE device_id = ANY($1) ORDER BY device_id, number`;
    for (const row of await manager.query<Row[]>(query, [ids])) byDevice.get(row.device_id)?.push(row);
    return byDevice;
  };
  const [changes, observed] = [
    await rowsOf<Change>('lock_changes'),
    await rowsOf<Observation>('observations'),
  ];
  const histories = devices.map((device) => {
    const [own = [], changed = []] = [observed.get(device.id), changes.get(device.id)];
    return historyOf(device, [...fromChangesAlone(device, changed, own[0], prunedBefore), ...own], changed);
  });
  await dateFromReports(manager, histories);
  await manager.query('DELETE FROM observations WHERE device_id = ANY($1)', [ids]);
  await manager.query(
    `INSERT INTO observations SELECT * FROM json_populate_recordset(NULL::observations, $1)`,
    [JSON.stringify(histories.flat().map((row) => ({ ...row, behind: [] })))],
  );

  const rows = devices.map((device) => rowOf(device, observed.get(device.id)?.at(-1)));
  await manager.query(
    `UPDATE devices own SET (policy_digest, reported_at, reported_verdict, lock_summary) =
       (given.policy_digest, given.reported_at, given.reported_verdict, given.lock_summary)
     FROM json_populate_recordset(NULL::devices, $1) given WHERE own.id = given.id AND own.id = ANY($2)`,
    [JSON.stringify(rows), ids],
  );
  for (const { id, reported } of devices) {
    if (observed.get(id)?.at(-1)?.facts.doubt !== 'wrong-clock') continue;
    const marked = JSON.stringify({ ...reported, wrongClock: true });
    await manager.query('UPDATE device_states SET reported = $2 WHERE device_id = $1', [id, marked]);
  }
}

/** The row had the default target's locks alone, and its own rule for clocks. The observation had both right. */
function rowOf(device: Device, newest: Observation | undefined): object {
  const { id, reported, reported_at, reported_verdict, lock_summary } = device;
  const wrongClock = newest?.facts.doubt === 'wrong-clock';
  const isDoubted = wrongClock || reported.lease?.policy === null;
  const shown = ({ state, basis }: Lock): string =>
    wrongClock && state === 'held' ? 'unknown' : [state, basis].filter(Boolean).join(':');
  return {
    id,
    policy_digest: reported.policy?.digest ?? null,
    reported_at: newest ? new Date(newest.reported_ms) : reported_at,
    reported_verdict: isDoubted && reported_verdict === 'compliant' ? 'unknown' : reported_verdict,
    lock_summary: newest
      ? LOCKS.map((name) => shown(newest.facts.locks[name] as Lock)).join(' ')
      : lock_summary,
  };
}

/** A device's observations, with what only its changes said: each lock's reason, and when reports arrived. */
function historyOf(device: Device, rows: Observation[], changes: Change[]): Observation[] {
  const ofLock = eachLock((name) => changes.filter(({ lock, cause }) => lock === name && cause === 'report'));
  const history: Observation[] = [];
  for (const row of rows) {
    let part: Observation | undefined;
    for (const [from, to, late] of row.cover) {
      const isStart = part?.ends_ms !== from;
      const shownBy = eachLock((name) => changeTo(row.facts.locks[name] as Lock, from, ofLock[name] ?? []));
      const reasons = eachLock(
        (name) => shownBy[name]?.reason ?? row.facts.locks[name]?.reason ?? NOT_RECORDED,
      );
      // An observation has one set of reasons, so it is split where they changed.
      if (!part || (isStart && JSON.stringify(reasons) !== JSON.stringify(part.reasons))) {
        if (part) part.reported_ms = part.ends_ms - SILENCE_MS;
        history.push((part = { ...row, facts: { ...row.facts }, reasons, cover: [], starts_ms: from }));
      }
      // Where no lock shows the report, as when another target's were worse, any change at that time dates it.
      const earliest = row.facts.doubt === 'wrong-clock' ? -Infinity : from - LEEWAY_MS;
      const arrivals = LOCKS.map((name) => {
        const change = shownBy[name] ?? ofLock[name]?.findLast(({ at }) => at.getTime() <= from);
        return change && change.at.getTime() >= earliest ? arrivalOf(change) : -Infinity;
      });
      const delayMs = Math.max(...arrivals) - from;
      part.cover.push(isStart && delayMs >= 0 ? [from, to, late, delayMs] : [from, to, late]);
      part.ends_ms = to;
    }
  }
  // A number above 1 tells an observation that follows a pruned one from a device's first.
  const first = changes[0]?.before ? 2 : 1;
  const isOlder = !device.features?.split(' ').includes('extensions');
  for (const [index, row] of history.entries()) {
    row.number = first + index;
    if (isOlder || Object.values(row.reasons ?? {}).some((reason) => reason.startsWith(OLDER_AGENT)))
      row.facts.olderAgent = true;
  }
  return history;
}

/**
 * The change that gave a lock the state that it was observed in at `time`. That is the last one before it, unless
 * several reports were placed at that time. There is none if another target's lock was worse.
 */
function changeTo({ state, basis, reason = '' }: Lock, time: number, changes: Change[]): Change | undefined {
  const last = changes.findLastIndex(({ at }) => at.getTime() <= time);
  for (let index = last; index >= 0; index--) {
    const change = changes[index] as Change;
    if (index < last && arrivalOf(change) < time) break;
    if (change.state === state && change.basis === basis && change.reason.startsWith(reason)) return change;
  }
  return undefined;
}

function arrivalOf({ at, received_at }: Change): number {
  return (received_at ?? at).getTime();
}

/**
 * Observations for the changes that are older than any: pruning kept each lock's last change, but not its observation.
 * They hold no lease, so they vouch for nothing.
 */
function fromChangesAlone(
  device: Device,
  changes: Change[],
  first: Observation | undefined,
  prunedBefore: number,
): Observation[] {
  const limit = first?.starts_ms ?? Infinity;
  const wasPruned = first?.number !== 1;
  const count = changes.findIndex((each) => (wasPruned ? each.at.getTime() : arrivalOf(each)) >= limit);
  const older = count < 0 ? changes : changes.slice(0, count);
  const locks = eachLock(
    (name): Lock => changes.find(({ lock }) => lock === name)?.before ?? { state: 'unknown', basis: null },
  );
  const rows: Observation[] = [];
  const add = (from: number, until: number): void => {
    const to = Math.max(from, from < prunedBefore ? Math.min(until, prunedBefore) : until);
    rows.push({
      device_id: device.id,
      number: 0,
      facts: { locks: { ...locks }, policy: null, doubt: 'no-lease' },
      cover: [[from, to, 0]],
      lease_ends_ms: null,
      reported_ms: to - SILENCE_MS,
      starts_ms: from,
      ends_ms: to,
    });
  };
  const lastEnd = first ? limit : (device.reported_at?.getTime() ?? 0) + SILENCE_MS;
  for (const [index, { lock, state, basis, reason, cause, at }] of older.entries()) {
    const [from, until] = [at.getTime(), older[index + 1]?.at.getTime()];
    // A silence began two hours after a report, which said what the silence ended.
    if (index === 0 && cause !== 'report') add(from - SILENCE_MS, from);
    locks[lock] = state === 'held' || state === 'off' ? { state, basis } : { state, basis, reason };
    if (cause === 'report' && until !== from) add(from, until ?? lastEnd);
  }
  return rows;
}

/** A lock that changed for another target alone had no change. The report's own row says when it arrived. */
async function dateFromReports(manager: QueryRunner['manager'], histories: Observation[][]): Promise<void> {
  const statesOf = (row: Observation | undefined): string =>
    LOCKS.map((name) => `${row?.facts.locks[name]?.state} ${row?.facts.locks[name]?.basis}`).join();
  const undated = histories.flatMap((history) =>
    history.filter(
      (row, at) => row.cover[0]?.[3] === undefined && statesOf(row) !== statesOf(history[at - 1]),
    ),
  );
  if (undated.length === 0) return;
  const found = await manager.query<{ place: number; received_at: Date }[]>(
    `SELECT place, received_at FROM unnest($1::uuid[], $2::timestamptz[]) WITH ORDINALITY asked (id, at, place),
       LATERAL (SELECT received_at FROM reports WHERE device_id = id AND received_at >= at AND least(made_at, received_at) <= at
                ORDER BY counter DESC LIMIT 1) report`,
    [undated.map((row) => row.device_id), undated.map((row) => new Date(row.starts_ms))],
  );
  for (const { place, received_at } of found) {
    const stretch = undated[place - 1]?.cover[0];
    stretch?.push(received_at.getTime() - stretch[0]);
  }
}

function eachLock<T>(each: (name: string) => T): Record<string, T> {
  return Object.fromEntries(LOCKS.map((name) => [name, each(name)]));
}
