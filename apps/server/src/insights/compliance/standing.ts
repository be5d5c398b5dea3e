import { mapLocks, type Locks, type Verdict } from '@lockstep/model';
import { UNOBSERVED_CAUSES, type UnobservedCause } from '@lockstep/protocol';
import { verdictOf } from '@lockstep/targets';
import type { Facts, Observed } from '../../devices/index.js';

/** How a device stood at one time. A held lock that could not be vouched for is `unknown`. */
export function standingAt(
  time: number,
  observations: readonly Observed[],
  { revokedMs }: { revokedMs: number | null },
  keptFrom: number,
): Omit<Facts, 'doubt'> & { verdict: Verdict } {
  if (time < keptFrom) return unseen('pruned');
  if (revokedMs !== null && time >= revokedMs) return unseen('revoked');
  const seen = observations.findLast(({ cover }) => cover.some((each) => each[0] <= time && time < each[1]));
  if (!seen) return unseen('silent');
  const { facts, leaseEndsMs } = seen;
  const doubt = facts.doubt ?? (time < (leaseEndsMs ?? 0) ? null : 'lease-expired');
  const locks = mapLocks((name) =>
    doubt && facts.locks[name].state === 'held' ? unknown(doubt) : facts.locks[name],
  );
  const proofFailed = facts.proofFailure !== undefined;
  const verdict = verdictOf({
    enrolled: true,
    locks: locks as Locks,
    doubts: doubt ? [doubt] : [],
    proofFailed,
  });
  return { verdict, policy: facts.policy, locks };
}

function unknown(cause: UnobservedCause): Locks['sandbox'] {
  return { state: 'unknown', basis: null, reason: UNOBSERVED_CAUSES[cause] };
}

function unseen(cause: UnobservedCause): ReturnType<typeof standingAt> {
  return { verdict: 'unknown', policy: null, locks: mapLocks(() => unknown(cause)) };
}
