import { duration, percent, SHARES, timeOf, type Totals } from '@lockstep/protocol';
import { LOCK_NAMES, LOCK_STATES, type PolicyRef } from '@lockstep/model';
import { plain, table } from '@lockstep/terminal';
import { lastProved } from '@lockstep/trust';
import {
  closingNotices,
  isMoment,
  periodText,
  policyCell,
  timeCell,
  twoPersonText,
  UNKNOWN_REVISION,
} from './wording.js';
import { checkAdvice } from './check-advice.js';
import { endCounts } from './headline.js';
import { CONTROL_COLUMNS, CONTROL_ROWS, CONTROLS } from './controls.js';
import { departureOf } from './summary.js';
import {
  poolsText,
  REPORTED_COLUMNS,
  reportedCells,
  SESSION_COLUMNS,
  sessionCells,
  sessionsLead,
} from './tables.js';
import type { Closing, Opening, Renderer } from './gather.js';
import { inventoryText } from './inventory.js';
import { Worst } from './worst.js';

/** A summary for a terminal. */
export function textRenderer(opening: Opening, rows = 20): Renderer {
  const worst = new Worst(rows);
  return {
    open: () => '',
    devices: (page) => (worst.add(page), ''),
    close: (closing) => `${sections(opening, closing, worst).filter(Boolean).join('\n\n')}\n`,
  };
}

function sections(
  opening: Opening,
  { headline, totals, revisions, exceptions, sessions, pools, inventory }: Closing,
  worst: Worst,
): (string | false | null)[] {
  const { period, labels, denominator, notices } = opening;
  const moment = isMoment(period);
  const [devices, lapses] = [worst.devices.items, worst.lapses.items];
  return [
    [
      `Compliance ${periodText(period)}${labels.length > 0 ? `, for ${labels.join(', ')}` : ''}`,
      headline,
      ...(moment || totals.devices === 0 ? [] : [`At its end: ${endCounts(totals).join(', ')}.`]),
      `Denominator: ${moment ? '' : `${duration(totals.denominatorMs)}. `}${denominator}`,
      twoPersonText(opening),
      ...notices,
      ...closingNotices(totals),
    ]
      .map(plain)
      .join('\n'),
    locksTable(totals),
    exceptions.length > 0 && `Exceptions in force\n${table(REPORTED_COLUMNS, exceptions.map(reportedCells))}`,
    devices.length > 0 &&
      table(
        [
          'hostname',
          moment ? 'verdict' : 'at the end',
          ...LOCK_NAMES.map((name) => (moment ? name : `${name} held`)),
        ],
        devices.map((device) => [
          device.hostname,
          { state: departureOf(device, period) ?? device.verdict },
          ...LOCK_NAMES.map((name) => {
            const lock = device.locks[name];
            return lock.time ? percent(lock.time.heldMs, device.denominatorMs) : lock;
          }),
        ]),
      ) + rest(totals.devices - devices.length),
    devices.some(({ proofs }) => proofs.length > 0) &&
      table(
        ['last proved on', ...LOCK_NAMES],
        devices.map(({ hostname, proofs }) => [
          hostname,
          ...LOCK_NAMES.map((name) => lastProved(proofs, name)),
        ]),
      ),
    lapses.length > 0 &&
      table(
        ['lapse on', 'locks', ...(moment ? [] : ['from', 'lapsed']), 'cause'],
        lapses.map(({ device, locks, from, lapsedMs, causes }) => [
          device.hostname,
          locks.join(', '),
          ...(moment ? [] : [timeCell(from), duration(lapsedMs)]),
          causes.join(' '),
        ]),
      ) + rest(worst.lapses.count - lapses.length),
    revisions.length > 0 &&
      table(
        ['in force', 'devices', ...(moment ? [] : ['from', 'until']), 'outside the sandbox'],
        revisions.map((each) => [
          policyCell(each),
          each.devices,
          ...(moment ? [] : [timeCell(each.from), timeCell(each.to)]),
          each.outside?.map(({ name }) => name).join(', ') ?? UNKNOWN_REVISION,
        ]),
      ),
    outsideTable(revisions),
    sessions.items.length > 0 &&
      `${sessionsLead(sessions)}\n${table(SESSION_COLUMNS, sessions.items.map(sessionCells))}`,
    pools.items.length > 0 && poolsText(pools),
    inventory && plain(inventoryText(inventory)),
    inventory &&
      inventory.missing.length > 0 &&
      table(
        ['line', 'machine', 'serial', 'owner', 'status', 'why'],
        inventory.missing.map(({ line, hostname, serial, owner, status, reason }) => [
          line,
          hostname ?? '-',
          serial ?? '-',
          owner ?? '-',
          status,
          reason,
        ]),
      ),
    !moment && `${table(CONTROL_COLUMNS, CONTROL_ROWS)}\n${CONTROLS.limits}`,
    plain(checkAdvice(opening)),
    moment && 'For the time that each lock held, add --from DATE.',
  ];
}

/** What the names in the table of revisions stand for. Revisions that say the same share a row. */
function outsideTable(revisions: Closing['revisions']): string | false {
  const rows = new Map<string, { name: string; under: PolicyRef[] }>();
  for (const revision of revisions) {
    for (const { name, description } of revision.outside ?? [])
      rows.set(description, { name, under: [...(rows.get(description)?.under ?? []), revision] });
  }
  const cell = (under: PolicyRef[]): string =>
    under.length === revisions.length
      ? 'all'
      : under
          .map((each, at) => (under[at - 1]?.name === each.name ? `r${each.revision}` : policyCell(each)))
          .join(', ');
  return (
    rows.size > 0 &&
    table(
      ['outside the sandbox', 'under', 'what'],
      [...rows].map(([description, { name, under }]) => [name, cell(under), description]),
    )
  );
}

export function locksTable({ locks, denominatorMs, verdictMs }: Totals): string {
  const moment = verdictMs === null;
  return table(
    ['lock', ...(moment ? LOCK_STATES : [...SHARES, 'reported late'])],
    LOCK_NAMES.map((name) => {
      const { time, states } = locks[name];
      if (!time) return [name, ...LOCK_STATES.map((state) => states[state])];
      return [
        name,
        ...[...SHARES.map((share) => timeOf(time, share)), time.lateMs].map((ms) =>
          percent(ms, denominatorMs),
        ),
      ];
    }),
  );
}

function rest(amount: number): string {
  return amount > 0 ? `\n... and ${amount.toLocaleString('en-US')} more. --format csv lists them all.` : '';
}
