import type { Exception } from '@lockstep/protocol';
import { formatDuration } from '@lockstep/settings';
import { plain, table } from '@lockstep/terminal';
import { timeCell } from '../cells.js';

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

function endCell({ endedAt, expiresAt, seconds, thread }: Exception): string {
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

export function exceptionsTable(exceptions: readonly Exception[]): string {
  return table(EXCEPTION_COLUMNS, exceptions.map(exceptionCells));
}

export function exceptionPage(exception: Exception): string {
  const { id, state, device, user, kind, value, reason, decidedBy, comment, notes } = exception;
  const facts = table(null, [
    ['Exception', id],
    ['State', decidedBy ? `${state} (last decided by ${decidedBy})` : state],
    ['Asked for', `${kind} ${value}`],
    ['By', `${user} on ${device.hostname}${device.owner ? `, owned by ${device.owner}` : ''}`],
    ['Reason', reason],
    ['Ends', endCell(exception)],
    ...(comment ? [['Comment', comment]] : []),
  ]);
  return [facts, ...(exception.endedAt ? [] : notes.map(plain))].join('\n');
}
