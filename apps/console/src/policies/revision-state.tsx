import type { PolicyStatus, RevisionSummary } from '@lockstep/protocol';
import type { ReactNode } from 'react';
import { StateBadge } from '../parts/state-badge.js';

export function wasInForce({ cause, rollout }: RevisionSummary): boolean {
  return cause !== 'monitor' && (rollout?.state ?? 'completed') === 'completed';
}

/** In force, in an open rollout, or being monitored. */
export function isOnOffer(revision: number, entry: PolicyStatus | undefined): boolean {
  return [entry?.current, entry?.staged, entry?.monitored].some((each) => each?.revision === revision);
}

interface RevisionStateProps {
  of: RevisionSummary;
  entry: PolicyStatus | undefined;
  size?: 'lg';
}

export function RevisionState({ of, entry, size }: RevisionStateProps): ReactNode {
  return <StateBadge size={size} {...stateOf(of, entry)} />;
}

function stateOf(
  summary: RevisionSummary,
  entry: PolicyStatus | undefined,
): { state: string; label?: string } {
  const { revision, cause, rollout } = summary;
  if (entry?.current?.revision === revision) return { state: 'in-force' };
  if (entry?.monitored?.revision === revision) return { state: 'monitored' };
  if (cause === 'monitor') return { state: 'only-monitored' };
  if (!rollout || rollout.state === 'completed') return { state: 'earlier' };
  return {
    state: rollout.state,
    label: rollout.state === 'running' ? 'Rolling out' : `Rollout ${rollout.state}`,
  };
}

/** What a revision is best compared with: the last one before it that was in force, or else simply the last. */
export function earlierThan(revision: number, history: RevisionSummary[]): number | undefined {
  const earlier = history.filter((each) => each.revision < revision);
  return (earlier.findLast(wasInForce) ?? earlier.at(-1))?.revision;
}
