// A thread as the commands show it.
import type { Cell } from '@lockstep/terminal';
import type { Thread } from '@lockstep/threads';
import { stillRuns } from '../../host/processes.js';

export function stateOf(thread: Thread): string {
  if (thread.archivedAt !== null) return 'archived';
  if (thread.settledAt !== null) return 'settled';
  if (thread.runs.some(stillRuns)) return 'running';
  if (thread.pinned) return 'pinned';
  return thread.snoozedUntil !== null && Date.parse(thread.snoozedUntil) > Date.now() ? 'snoozed' : 'open';
}

export function viewOf(thread: Thread): object {
  const { id, project, worktree, branch, checkout, repository, pullRequest, settledAt, settledBy } = thread;
  const { createdAt, activeAt, pinned, snoozedUntil, archivedAt, fault } = thread;
  return {
    id,
    project,
    worktree,
    branch,
    checkout,
    repository,
    pullRequest,
    settledAt,
    settledBy,
    state: stateOf(thread),
    owner: thread.owner.uid,
    createdAt,
    activeAt,
    pinned,
    snoozedUntil,
    archivedAt,
    autoSettle: thread.autoSettle && thread.override === null,
    fault,
  };
}

export function rowOf(thread: Thread): Cell[] {
  const { id, checkout, branch, pullRequest, fault } = thread;
  const notes = [
    ...(pullRequest ? [`#${pullRequest.number} ${pullRequest.state}`] : []),
    ...(fault ? [`(${fault.source} failed: ${fault.code})`] : []),
  ];
  return [id.slice(0, 8), { state: stateOf(thread) }, checkout, branch ?? '-', notes.join(' ') || '-'];
}
