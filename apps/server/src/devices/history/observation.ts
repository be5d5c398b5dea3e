// What a device's reports vouch for, and for which times, as pure functions. Times are in milliseconds.
// How a failed proof enters a device's history.
import { isDeepStrictEqual } from 'node:util';
import {
  LOCK_NAMES,
  mapLocks,
  SILENCE_MS,
  worstOfTargets,
  type Lock,
  type LockName,
  type PolicyRef,
} from '@lockstep/model';
import type { UnobservedCause } from '@lockstep/protocol';
import { failedProofs, type Proven, type Report } from '@lockstep/trust';
import { storable } from '../../platform/index.js';

/** How far a report's date may lie from the server's time before it is late, or its clock wrong. */
export const LEEWAY_MS = 5 * 60_000;
/** Bounds the row that each report rewrites. */
const MAX_STRETCHES = 64;
const MAX_REASON = 1000;

export interface Facts {
  /** For every tool that the policy targets. Held and off locks have no reason. */
  locks: Record<LockName, Omit<Lock, 'reason'> & { reason?: string }>;
  policy: PolicyRef | null;
  doubt: UnobservedCause | null;
  proofFailure?: ProofFailure;
}

/** `late` is 1 when only late reports cover it. A tuple, since a report over a fleet reads millions. */
export type Stretch = [from: number, to: number, late: 0 | 1];

/** Successive reports that say the same. The time between its stretches is silence. */
export interface Observation {
  number: number;
  facts: Facts;
  /** In order, and never empty. The last one runs ahead, until the next report cuts it. */
  cover: Stretch[];
  /** From then on, nothing is vouched for. */
  leaseEndsMs: number | null;
  /** Where its newest report was placed. */
  reportedMs: number;
}

export type Sighting = Pick<Report, 'madeAt' | 'lease' | 'policy' | 'refusal' | 'locks'> &
  Partial<Pick<Report, 'proofs' | 'runtimes'>>;

/** Continues a device's observations. Returns `last`, as changed, and those after it. */
export function observe(
  last: Observation | undefined,
  reports: readonly Sighting[],
  { enrolledMs, receivedMs }: { enrolledMs: number; receivedMs: number },
): Observation[] {
  const observations = last ? [copyOf(last)] : [];
  const anyAhead = reports.some(({ madeAt }) => Date.parse(madeAt) > receivedMs + LEEWAY_MS);
  for (const report of reports) {
    const previous = observations.at(-1);
    const made = Date.parse(report.madeAt);
    // The server dated the enrolment and the lease, so these bounds hold whatever the device's clock says.
    const issued = report.lease ? Date.parse(report.lease.issuedAt) : 0;
    const earliest = Math.max(previous?.reportedMs ?? 0, Math.min(receivedMs, Math.max(enrolledMs, issued)));
    const wasWrong = previous?.facts.doubt === 'wrong-clock';
    const delayed = made < receivedMs - LEEWAY_MS;
    // Only a prompt report shows that a clock is right again.
    const wrongClock =
      made > receivedMs + LEEWAY_MS || (delayed && (made < earliest - LEEWAY_MS || anyAhead || wasWrong));
    // It may have been made at any time since `earliest`, so the report before it vouches no further.
    if (previous && wrongClock && !wasWrong) cut(previous.cover, earliest);

    const at = Math.max(earliest, wrongClock ? receivedMs : Math.min(made, receivedMs));
    const next: Observation = {
      number: (previous?.number ?? 0) + 1,
      facts: factsOf(report, wrongClock),
      cover: [[at, at + SILENCE_MS, delayed && !wrongClock ? 1 : 0]],
      leaseEndsMs: report.lease && Date.parse(report.lease.expiresAt),
      reportedMs: at,
    };
    if (previous && continues(previous, next)) {
      extend(previous, next);
    } else {
      if (previous) cut(previous.cover, at);
      observations.push(next);
    }
  }
  return observations;
}

/** It vouches for nothing after `time`. */
export function endedAt(observation: Observation, time: number): Observation {
  const ended = copyOf(observation);
  cut(ended.cover, Math.max(time, ended.reportedMs));
  return ended;
}

export function boundsOf({ cover }: Pick<Observation, 'cover'>): { startsMs: number; endsMs: number } {
  return { startsMs: cover[0]?.[0] ?? 0, endsMs: cover.at(-1)?.[1] ?? 0 };
}

/** Facts are never changed, so they are shared. */
function copyOf(observation: Observation): Observation {
  return { ...observation, cover: observation.cover.map((stretch): Stretch => [...stretch]) };
}

function factsOf(report: Sighting, wrongClock: boolean): Facts {
  const { policy } = report;
  const locks = worstOfTargets(report);
  return {
    locks: mapLocks((name) => {
      const { state, basis, reason } = locks[name];
      return state === 'held' || state === 'off'
        ? { state, basis }
        : { state, basis, reason: storable(reason.slice(0, MAX_REASON)) };
    }),
    policy: policy && { ...policy, name: storable(policy.name) },
    doubt: wrongClock ? 'wrong-clock' : doubtOf(report),
    ...proofFailureIn(report),
  };
}

function doubtOf({ lease, refusal }: Sighting): UnobservedCause | null {
  if (!lease) return 'no-lease';
  if (refusal) return 'refused-offer';
  return lease.policy ? null : 'unassigned';
}

function continues(previous: Observation, next: Observation): boolean {
  const { endsMs } = boundsOf(previous);
  if (next.reportedMs > endsMs && previous.cover.length >= MAX_STRETCHES) return false;
  // A renewal must not erase the time for which the old lease had run out.
  const leaseEnds = Math.min(previous.leaseEndsMs ?? 0, next.leaseEndsMs ?? 0);
  const leased = previous.leaseEndsMs === next.leaseEndsMs || leaseEnds >= Math.min(endsMs, next.reportedMs);
  return leased && isDeepStrictEqual(previous.facts, next.facts);
}

function extend(previous: Observation, { cover, leaseEndsMs, reportedMs }: Observation): void {
  for (const [at, to, late] of cover) {
    // What a prompt report already covers is not late.
    const from = late ? Math.max(at, boundsOf(previous).endsMs) : at;
    cut(previous.cover, from);
    const tail = previous.cover.at(-1);
    if (tail?.[1] === from && tail[2] === late) tail[1] = to;
    else previous.cover.push([from, to, late]);
  }
  Object.assign(previous, { leaseEndsMs, reportedMs });
}

function cut(cover: Stretch[], time: number): void {
  while ((cover.at(-1)?.[0] ?? time) > time) cover.pop();
  const tail = cover.at(-1);
  if (tail) tail[1] = Math.min(tail[1], time);
}

export interface ProofFailure {
  locks: LockName[];
  /** It gives no time, so that a failure which lasts is one lapse. */
  reason: string;
}

export function proofFailureIn(report: Proven): { proofFailure?: ProofFailure } {
  const failed = failedProofs(report);
  if (failed.length === 0) return {};
  const locks = LOCK_NAMES.filter((name) => failed.some((proof) => proof.locks[name].result === 'failed'));
  const reason = failed
    .map((proof) => `The proof failed on ${proof.runtime}: ${proof.reason ?? ''}`)
    .join(' ');
  // A probe that belongs to no lock still got out of the sandbox.
  return { proofFailure: { locks: locks.length > 0 ? locks : ['sandbox'], reason: storable(reason) } };
}
