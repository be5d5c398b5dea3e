import type { Exception } from '@lockstep/protocol';
import { formatDuration } from '@lockstep/model';
import { table } from '@lockstep/terminal';
import { timeCell } from './cells.js';

export const EXCEPTION_COLUMNS = [
  'id',
  'state',
  'device',
  'user',
  'kind',
  'opens',
  'ends',
  'approver',
  'reason',
];

export function endCell({ endedAt, expiresAt, seconds, thread }: Exception): string {
  if (endedAt) return timeCell(endedAt);
  const time = expiresAt ? timeCell(expiresAt) : `after ${formatDuration(seconds)}`;
  return thread ? `${time}, or with ${thread.branch}` : time;
}

/** Raw text, in the order of `EXCEPTION_COLUMNS`. */
export function exceptionCells(each: Exception): string[] {
  const { id, state, device, user, kind, opens, approvedBy, reason } = each;
  return [
    id.slice(0, 8),
    state,
    device.hostname,
    user,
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
