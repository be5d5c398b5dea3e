// The page's tables of devices, lapses, revisions, exceptions, sessions, pools and missing machines.
import { LOCK_NAMES, type LockName } from '@lockstep/model';
import {
  duration,
  percent,
  SHARES,
  timeOf,
  type DeviceCompliance,
  type Exception,
  type Period,
  type Pools,
  type SessionsBegun,
} from '@lockstep/protocol';
import { lastProved } from '@lockstep/trust';
import { isMoment, labelsCell, policyCell, UNKNOWN_REVISION } from '../wording.js';
import {
  POOL_COLUMNS,
  poolCells,
  poolsLead,
  REPORTED_COLUMNS,
  reportedCells,
  SESSION_COLUMNS,
  sessionCells,
  sessionsLead,
} from '../tables.js';
import type { RevisionInForce } from '../gather.js';
import { inventoryText, type Reconciliation } from '../inventory.js';
import { departureOf } from '../summary.js';
import type { Worst } from '../worst.js';
import { bar } from './charts.js';
import { grouped, html, htmlTable, type Content, type Markup } from './markup.js';

export const when = (time: string): Markup => html`<time>${time.slice(0, 19).replace('T', ' ')}</time>`;
const small = (text: Content): Content => text !== null && text !== false && html`<small>${text}</small>`;
const named = (state: string, text = state): Markup => html`<span class="${state} whole">${text}</span>`;
const capitalised = (title: string): string => title.charAt(0).toUpperCase() + title.slice(1);

function shortened(shown: number, all: number, which: string): Content {
  return (
    shown < all &&
    html`<p class="notice">
      This table shows ${grouped(shown)} of ${grouped(all)}: ${which}. The totals cover all of them, and the
      CSV and JSON reports list each one.
    </p>`
  );
}

export function lapsesList({ lapses }: Worst, period: Period): Content {
  const [items, moment] = [lapses.items, isMoment(period)];
  if (items.length === 0) return html`<p>No device reported a lapse.</p>`;
  const rows = items.map(({ device, locks, state, from, to, lapsedMs, lateMs, causes }) => [
    [device.hostname, small(device.owner), small(device.id.slice(0, 8))],
    [named(state), small(locks.join(', '))],
    ...(moment
      ? []
      : [
          when(from),
          when(to),
          [named('', duration(lapsedMs)), small(lateMs > 0 && `${duration(lateMs)} reported late`)],
        ]),
    causes.join(' '),
  ]);
  return [
    html`<p class="lead">${!moment && 'Longest first. '}Locks that lapsed together share a row.</p>`,
    shortened(items.length, lapses.count, moment ? 'the earliest enrolled' : 'the longest'),
    htmlTable(['Device', 'Locks', ...(moment ? [] : ['From', 'Last seen until', 'Lapsed']), 'Cause'], rows),
  ];
}

export function devicesList({ devices }: Worst, period: Period): Content {
  const [items, moment] = [devices.items, isMoment(period)];
  if (items.length === 0) return html`<p>No device was enrolled.</p>`;
  const rows = items.map((device) => [
    [device.hostname, small(device.owner), small(labelsCell(device.labels, ''))],
    [device.serial ?? 'no serial', small(`${device.id.slice(0, 8)}, ${device.platform}`)],
    [
      html`<time>${device.enrolledAt.slice(0, 10)}</time>`,
      small(device.retiredAt && named('', `retired ${device.retiredAt.slice(0, 10)}`)),
      small(!moment && named('', `counts ${duration(device.denominatorMs)}`)),
      small(device.labelled && 'while it had the labels'),
    ],
    [named(departureOf(device, period) ?? device.verdict), small(device.policy && policyCell(device.policy))],
    ...LOCK_NAMES.map((name) => [
      lockCell(device, name),
      small(device.proofs.length > 0 && `Proof: ${lastProved(device.proofs, name)}`),
    ]),
  ]);
  return [
    html`<p class="lead">Devices with lapses come first, then those whose sandbox was held least.</p>`,
    shortened(items.length, devices.count, 'those that most need attention'),
    htmlTable(
      ['Device', 'Serial and id', 'Enrolled', moment ? 'Verdict' : 'At the end', ...LOCK_NAMES],
      rows,
    ),
  ];
}

function lockCell({ locks, denominatorMs }: DeviceCompliance, name: LockName): Content {
  const { time, state, basis, reason } = locks[name];
  if (!time) return [named(state), small(basis ?? (state === 'unknown' && reason))];
  const parts = SHARES.map((share) => [share, timeOf(time, share)] as const);
  const figures = [...parts, ['late', time.lateMs] as const]
    .filter(([, ms]) => ms > 0)
    .map(([share, ms]) => small(named(share, `${percent(ms, denominatorMs)} ${share}`)));
  return [bar(parts), figures];
}

export function revisionsList(revisions: readonly RevisionInForce[]): Content {
  if (revisions.length === 0) return html`<p>No device reported a revision in force.</p>`;
  // Successive revisions mostly leave the same things outside.
  const firstWith = new Map<string, string>();
  const rows = revisions.map((each) => {
    const { outside, createdAt } = each;
    const same = firstWith.get(JSON.stringify(outside));
    if (!same) firstWith.set(JSON.stringify(outside), policyCell(each));
    const listed = outside?.length
      ? html`<ul>
          ${outside.map(({ description }) => html`<li>${description}</li>`)}
        </ul>`
      : 'Nothing known.';
    return [
      [policyCell(each), small(html`<code>${each.digest}</code>`)],
      [createdAt && when(createdAt), small(each.author)],
      grouped(each.devices),
      each.deviceMs > 0
        ? [
            when(each.from),
            small(html`until ${when(each.to)}`),
            small(`${duration(each.deviceMs)} of device time`),
          ]
        : when(each.from),
      outside === null ? UNKNOWN_REVISION : same ? `The same as ${same}.` : listed,
    ];
  });
  return [
    html`<p class="lead">
      The revisions that devices reported in force. What a revision itself leaves outside the sandbox was open
      for as long as it was in force. That breaks no lock, and no lock covers it.
    </p>`,
    htmlTable(['Revision and digest', 'Published', 'Devices', 'In force', 'Left outside the sandbox'], rows),
  ];
}

export function inventoryList(inventory: Reconciliation): Content {
  const rows = inventory.missing.map(({ hostname, serial, owner, status, reason, line }) => [
    hostname ?? '-',
    serial ?? '-',
    owner ?? '-',
    [named(status === 'undetermined' ? 'unknown' : 'lapsed', status.replaceAll('-', ' ')), small(reason)],
    line,
  ]);
  return [
    html`<p class="lead">${inventoryText(inventory)} Machines that never enrolled are in no denominator.</p>`,
    rows.length > 0 && htmlTable(['Machine', 'Serial', 'Owner', 'Status', 'Line'], rows),
  ];
}

export function exceptionsSection(exceptions: readonly Exception[]): Content {
  if (exceptions.length === 0) return html`<p>No exception was in force.</p>`;
  const heading = REPORTED_COLUMNS.map(capitalised);
  return [
    html`<p class="lead">
      A lock counts as held apart from a host or path that one of these opens. Time under a command exception
      counts as excepted. The state is today's.
    </p>`,
    htmlTable(heading, exceptions.map(reportedCells)),
  ];
}

export function sessionsSection(sessions: SessionsBegun): Content {
  if (sessions.items.length === 0) return null;
  return [
    html`<p class="lead">${sessionsLead(sessions)}</p>`,
    htmlTable(SESSION_COLUMNS.map(capitalised), sessions.items.map(sessionCells)),
  ];
}

export function poolsSection(pools: Pools): Content {
  if (pools.items.length === 0) return null;
  const heading = POOL_COLUMNS.map(capitalised);
  return [html`<p class="lead">${poolsLead(pools)}</p>`, htmlTable(heading, pools.items.map(poolCells))];
}
