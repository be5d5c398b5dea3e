import {
  POOL_VERDICTS,
  type DeviceCompliance,
  type Exception,
  type LockTime,
  type Period,
  type Pool,
  type SessionsBegun,
} from '@lockstep/protocol';
import { LOCK_NAMES, type Labels, type LockName, type PolicyRef } from '@lockstep/model';
import { count, plain } from '@lockstep/terminal';
import { lastProved } from '@lockstep/trust';
import { stringify } from 'csv-stringify/sync';
import { closingNotices, labelsCell, UNKNOWN_REVISION } from './wording.js';
import type { Closing, Opening, Renderer } from './gather.js';
import { inventoryText } from './inventory.js';
import { TIME_FIELDS } from './summary.js';
import { OTHER_REVISIONS } from './tables.js';

const GENERAL = [
  'record',
  'device',
  'hostname',
  'serial',
  'owner',
  'labels',
  'platform',
  'enrolled_at',
  'retired_at',
  'verdict',
  'policy',
  'revision',
  'digest',
  'from',
  'to',
  'lock',
  'detail',
  'denominator_seconds',
] as const;
/** Those that came later have their columns last, so that a script which counts columns still finds its own. */
const LATER_FIELDS = ['exceptedMs'] as const;
const FIRST_FIELDS = TIME_FIELDS.filter((field) => field !== 'exceptedMs');
const columnsOf = (fields: readonly string[]): string[] =>
  LOCK_NAMES.flatMap((name) => fields.map((field) => `${name}_${field.replace('Ms', '_seconds')}`));
export const HEADER = [
  ...GENERAL,
  ...columnsOf(['state', 'basis', ...FIRST_FIELDS]),
  ...columnsOf(LATER_FIELDS),
];

type Cell = string | number | null | undefined;
type General = Partial<Record<(typeof GENERAL)[number], Cell>>;
type LockCells = Partial<
  Record<LockName, { state?: string; basis?: string | null; time: Partial<LockTime> | null }>
>;

// Some spreadsheets split at semicolons too, where a formula could then start.
const OPTIONS = { escape_formulas: true, quoted_match: ';' };

const MOST_LABEL_SETS = 5000;

type Row = [general: General, locks?: LockCells];

/** One table, in which `record` says what each row is. The last row of a whole report is `end`. */
export function csvRenderer(opening: Opening): Renderer {
  const { period, generatedAt, server, labels, denominator, notices, twoPersonRuleOff } = opening;
  const about = `Made at ${generatedAt} by ${server}. Denominator: ${denominator}`;
  // Devices share their labels, and finding which of them need quotes is slow.
  const cells = new Map<string, string>();
  const cellOf = (own: Labels): string => {
    const key = JSON.stringify(own);
    if (cells.size === MOST_LABEL_SETS) cells.clear();
    if (!cells.has(key)) cells.set(key, labelsCell(own, ''));
    return cells.get(key) as string;
  };
  return {
    open: () =>
      stringify([HEADER]) +
      textOf([
        [{ record: 'report', ...period, labels: labels.join(', '), detail: about }],
        ...notices.map((detail): Row => [{ record: 'notice', detail }]),
        ...twoPersonRuleOff.map((off): Row => [{ record: 'two-person-rule-off', ...off }]),
      ]),
    devices: (page) => textOf(page.flatMap((device) => deviceRows(device, cellOf(device.labels), period))),
    close: (closing) => textOf(closingRows(closing, period)),
    cutOff: (detail) => textOf([[{ record: 'incomplete', detail }]]),
  };
}

/** The locks' cells, most of the file, are numbers and fixed words. */
function textOf(rows: readonly Row[]): string {
  const lines = csvLines(rows.map(([general]) => GENERAL.map((column) => general[column])));
  return rows.map(([, locks = {}], index) => `${lines[index]}${lockCells(locks)}\n`).join('');
}

/** A whole table, without the last line's end. No cell can run as a formula or drive a terminal. */
export function csvTable(heading: string[], rows: Cell[][]): string {
  return csvLines([heading, ...rows].map((row) => [...row])).join('\n');
}

/** Most cells are ids, dates and single words, which need neither quotes nor escapes. */
const NEEDS_CARE = /^[^A-Za-z0-9]|[^\w .:@/=-]/;

/** Overwrites the cells of `rows`. */
function csvLines(rows: Cell[][]): string[] {
  const careful: string[][] = [];
  const places: [row: Cell[], column: number][] = [];
  for (const row of rows) {
    row.forEach((cell, column) => {
      if (typeof cell !== 'string' || !NEEDS_CARE.test(cell)) return;
      // A spreadsheet may drop spaces before it looks for a formula.
      careful.push([plain(cell).trimStart()]);
      places.push([row, column]);
    });
  }
  // `plain` leaves no line break in a cell.
  const written = stringify(careful, OPTIONS).split('\n');
  places.forEach(([row, column], index) => (row[column] = written[index]));
  return rows.map((row) => row.join(','));
}

function lockCells(locks: LockCells): string {
  let [first, later] = ['', ''];
  const cell = (ms: number | undefined): string => (ms === undefined ? ',' : `,${ms / 1000}`);
  for (const name of LOCK_NAMES) {
    const { state = '', basis, time } = locks[name] ?? {};
    first += `,${state},${basis ?? ''}`;
    for (const field of FIRST_FIELDS) first += cell(time?.[field]);
    for (const field of LATER_FIELDS) later += cell(time?.[field]);
  }
  return first + later;
}

function policyCells(policy: PolicyRef | null): General {
  return { policy: policy?.name, revision: policy?.revision, digest: policy?.digest };
}

function deviceRows(device: DeviceCompliance, labels: string, period: Period): Row[] {
  const { id, hostname, serial, owner, platform, verdict, locks } = device;
  const who = { device: id, hostname, serial, owner };
  const own: Row = [
    {
      // Each cell is named, because spreading objects into most rows of the file is slow.
      record: 'device',
      device: id,
      hostname,
      serial,
      owner,
      labels,
      platform,
      enrolled_at: device.enrolledAt,
      retired_at: device.retiredAt,
      verdict,
      policy: device.policy?.name,
      revision: device.policy?.revision,
      digest: device.policy?.digest,
      from: period.from,
      to: period.to,
      detail: locks.sandbox.time
        ? device.unvouched.map(({ cause, ms }) => `${cause}: ${ms / 1000} s`).join(', ')
        : [...new Set(LOCK_NAMES.flatMap((name) => locks[name].reason ?? []))].join(' '),
      denominator_seconds: locks.sandbox.time && device.denominatorMs / 1000,
    },
    locks,
  ];
  const lapses = device.lapses.map(({ lock, state, cause, from, to, lapsedMs, lateMs }): Row => [
    { record: 'lapse', ...who, from, to, lock, detail: cause },
    { [lock]: { state, time: { lapsedMs, lateMs } } },
  ]);
  const proved = (device.proofs.length > 0 ? LOCK_NAMES : []).map((lock): Row => [
    { record: 'proof', ...who, ...policyCells(device.policy), lock, detail: lastProved(device.proofs, lock) },
  ]);
  const labelled = (device.labelled ?? []).map((span): Row => [{ record: 'labelled', ...who, ...span }]);
  return [own, ...labelled, ...lapses, ...proved];
}

/** `from` and `to` are the exception's own, and may lie outside the period. */
function exceptionRow(exception: Exception): General {
  const { id, state, device, user, kind, opens, approvedAt, approvedBy, endedAt, expiresAt, reason } =
    exception;
  return {
    record: 'exception',
    device: device.id,
    hostname: device.hostname,
    owner: device.owner,
    from: approvedAt,
    to: endedAt ?? expiresAt,
    detail: `Opens ${kind} ${opens}. Asked for by ${user}${exception.insideSandbox ? ' from inside a sandbox' : ''}, approved by ${approvedBy ?? '-'}, now ${state}. Id: ${id}. Reason: ${reason}`,
  };
}

function sessionsRow({ policy, sessions, devices }: SessionsBegun['items'][number]): General {
  const under = policy ? 'this revision' : OTHER_REVISIONS;
  const detail = `${count(sessions, 'client session')} began under ${under} on ${count(devices, 'device')}, as each user's own process reported.`;
  return { record: 'sessions', ...policyCells(policy), detail };
}

function poolRow({ id, labels, devices, verdicts }: Pool): General {
  const counts = POOL_VERDICTS.map((verdict) => `${verdicts[verdict]} ${verdict}`).join(', ');
  const detail = `${count(devices, 'ephemeral device')}, at their one sync: ${counts}. Pool: ${id}`;
  return { record: 'pool', labels: labelsCell(labels, ''), detail };
}

function closingRows(closing: Closing, period: Period): Row[] {
  const { headline, totals, revisions, exceptions, sessions, pools, inventory, controls } = closing;
  const rows = revisions.flatMap(({ devices, author, createdAt, outside, from, to, ...ref }): General[] => [
    {
      record: 'revision',
      ...policyCells(ref),
      from,
      to,
      detail: `Enforced by ${count(devices, 'device')}. ${createdAt ? `Published by ${author} at ${createdAt}.` : UNKNOWN_REVISION}`,
    },
    ...(outside ?? []).map(({ description }) => ({
      record: 'outside-sandbox',
      ...policyCells(ref),
      from,
      to,
      detail: description,
    })),
  ]);
  for (const exception of exceptions) rows.push(exceptionRow(exception));
  for (const begun of sessions.items) rows.push({ ...sessionsRow(begun), ...sessions.period });
  for (const pool of pools.items) rows.push({ ...poolRow(pool), ...pools.period });
  if (inventory) rows.push({ record: 'inventory', detail: inventoryText(inventory) });
  for (const { status, hostname, serial, owner, line, reason } of inventory?.missing ?? [])
    rows.push({ record: status, hostname, serial, owner, detail: `Line ${line}: ${reason}` });
  for (const detail of closingNotices(totals)) rows.push({ record: 'notice', detail });
  for (const { part, shows, soc2, iso27001 } of controls.items) {
    const detail = `${part}: SOC 2 ${soc2.join(', ')}, and ISO 27001 ${iso27001.join(', ')}. ${shows}`;
    rows.push({ record: 'control', detail });
  }
  rows.push({ record: 'control', detail: controls.limits });
  const denominator = totals.locks.sandbox.time && totals.denominatorMs / 1000;
  const counts = `${count(totals.devices, 'device')}, ${count(totals.lapses, 'lapse')}`;
  return [
    ...rows.map((general): Row => [general]),
    [{ record: 'total', ...period, detail: headline, denominator_seconds: denominator }, totals.locks],
    [{ record: 'end', detail: `Complete: ${counts}.` }],
  ];
}
