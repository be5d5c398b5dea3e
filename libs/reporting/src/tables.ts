// Exceptions, client sessions and pools as tables, for their own commands and for a report.
import { formatDuration } from '@lockstep/model';
import { POOL_VERDICTS, type Exception, type Pool, type Pools, type SessionsBegun } from '@lockstep/protocol';
import { table } from '@lockstep/terminal';
import { labelsCell, periodText, policyCell, timeCell } from './wording.js';

const EXCEPTION_COLUMNS = ['id', 'state', 'device', 'user', 'kind', 'opens', 'ends', 'approver', 'reason'];

export function endCell({ endedAt, expiresAt, seconds, thread }: Exception): string {
  if (endedAt) return timeCell(endedAt);
  const time = expiresAt ? timeCell(expiresAt) : `after ${formatDuration(seconds)}`;
  return thread ? `${time}, or with ${thread.branch}` : time;
}

/** Raw text, in the order of `EXCEPTION_COLUMNS`. */
function exceptionCells(each: Exception): string[] {
  const { id, state, device, user, kind, opens, approvedBy, reason, insideSandbox } = each;
  return [
    id.slice(0, 8),
    state,
    device.hostname,
    insideSandbox ? `${user} (inside a sandbox)` : user,
    kind,
    opens,
    endCell(each),
    approvedBy ?? '-',
    reason,
  ];
}

/** A report also says since when each was open. */
export const REPORTED_COLUMNS = EXCEPTION_COLUMNS.toSpliced(EXCEPTION_COLUMNS.indexOf('ends'), 0, 'from');

export function reportedCells(each: Exception): string[] {
  return exceptionCells(each).toSpliced(REPORTED_COLUMNS.indexOf('from'), 0, timeCell(each.approvedAt));
}

export function exceptionsTable(exceptions: readonly Exception[]): string {
  return table(EXCEPTION_COLUMNS, exceptions.map(exceptionCells));
}

export const SESSION_COLUMNS = ['began under', 'sessions', 'devices', 'first', 'last'];
export const OTHER_REVISIONS = 'a revision that this server did not make';

export function sessionCells({
  policy,
  sessions,
  devices,
  firstAt,
  lastAt,
}: SessionsBegun['items'][number]): (string | number)[] {
  return [
    policy ? policyCell(policy) : OTHER_REVISIONS,
    sessions,
    devices,
    timeCell(firstAt),
    timeCell(lastAt),
  ];
}

export function sessionsLead({ period }: SessionsBegun): string {
  return `Client sessions that began ${periodText(period)}. Each user's own process reports them, so they can be forged or withheld. No other figure rests on them.`;
}

export const POOL_COLUMNS = ['pool', 'labels', 'devices', ...POOL_VERDICTS, 'last enrolled'];

export function poolCells({ id, labels, devices, verdicts, lastEnrolledAt }: Pool): (string | number)[] {
  const counts = POOL_VERDICTS.map((verdict) => verdicts[verdict]);
  return [id.slice(0, 8), labelsCell(labels), devices, ...counts, timeCell(lastEnrolledAt)];
}

export function poolsLead({ period }: Pools): string {
  return `Ephemeral devices that enrolled ${periodText(period)}, as each stood at its one sync. No other figure counts them.`;
}

export function poolsText(pools: Pools): string {
  return `${poolsLead(pools)}\n${table(POOL_COLUMNS, pools.items.map(poolCells))}`;
}
