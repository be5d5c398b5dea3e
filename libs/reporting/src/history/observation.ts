// A device's one history: what its reports vouch for, and for which times. The timeline and the compliance report both
// read it, and the device's row takes its time from it. Pure functions; times are in milliseconds.
import { isDeepStrictEqual } from 'node:util';
import {
  BEHIND_GRACE_MS,
  deviceState,
  EXTENSIONS_FEATURE,
  inDoubt,
  LOCK_NAMES,
  mapLocks,
  reportDoubts,
  SILENCE_MS,
  storable,
  worstOfTargets,
  WRONG_CLOCK,
  type DeviceState,
  type Lock,
  type LockName,
  type Locks,
  type PolicyRef,
  type ReportDoubtCause,
} from '@lockstep/model';
import { UNOBSERVED_CAUSES } from '@lockstep/protocol';
import { failedProofs, type Report } from '@lockstep/trust';

/** How far a report's date may lie from the server's time before it is late, or its clock wrong. */
export const LEEWAY_MS = 5 * 60_000;
/** Bounds the row that each report rewrites. */
const MAX_STRETCHES = 64;
const MAX_REASON = 1000;
const GAP =
  'Reports that it made in this time are missing or cannot be dated, as after a full queue or a restore. Later reports count as usual.';

/** What a compliance report needs of a device's report. Most of a fleet has the same. */
export interface Facts {
  /** At their worst among the targets. Held and off locks have no reason. */
  locks: Record<LockName, Omit<Lock, 'reason'> & { reason?: string }>;
  policy: PolicyRef | null;
  doubt: ReportDoubtCause | null;
  /** The reason gives no time, so that a failure which lasts is one lapse. */
  proofFailure?: { locks: LockName[]; reason: string };
  /** The agent predates extensions, so its `enforced` is stored as `observed`. */
  olderAgent?: true;
}

/**
 * A time that reports cover. `late` is 1 when only late reports do. `delayMs` says how long after `from` the report
 * that began it arrived. It is a tuple because a report over a fleet reads millions.
 */
export type Stretch = [from: number, to: number, late: 0 | 1, delayMs?: number];

/** Successive reports that say the same. The time between its stretches is silence. */
export interface Observation {
  /** Counts from 1 for each device. */
  number: number;
  facts: Facts;
  /** Each lock's whole reason, for the timeline. */
  reasons: Record<LockName, string>;
  /** In order, and never empty. The last one runs ahead, until the next report cuts it. */
  cover: Stretch[];
  /** When the device was assigned a stricter policy than `facts.policy`. In order; only the last may be open. */
  behind: [since: number, until: number | null][];
  /** From a report until the next one that arrived, where some between them did not. No lock counts as held then. */
  gaps: [from: number, to: number][];
  /** From then on, nothing is vouched for. */
  leaseEndsMs: number | null;
  /** Where its newest report was placed. */
  reportedMs: number;
}

/** The part that gives a device's state at any time. */
export type Observed = Pick<Observation, 'facts' | 'cover' | 'behind' | 'gaps' | 'leaseEndsMs'>;

export type ObservedReport = Pick<Report, 'madeAt' | 'lease' | 'policy' | 'refusal' | 'locks' | 'features'> &
  Partial<Pick<Report, 'proofs' | 'runtimes'>> & { behindSince?: number | undefined; followsGap?: boolean };

/** When a report counts from, by the one rule for devices' clocks. */
export interface Placement {
  at: number;
  wrongClock: boolean;
}

/** Continues a device's observations. Returns `last`, as changed, and those after it, and where each report went. */
export function observe(
  last: Observation | undefined,
  reports: readonly ObservedReport[],
  { enrolledMs, receivedMs }: { enrolledMs: number; receivedMs: number },
): { observations: Observation[]; placements: Placement[] } {
  const observations = last ? [copyOf(last)] : [];
  const placements: Placement[] = [];
  const anyAhead = reports.some((report) => isAhead(report, receivedMs));
  for (const report of reports) {
    const before = observations.at(-1);
    let previous = before;
    const made = Date.parse(report.madeAt);
    // The server dated the enrolment and the lease, so these bounds hold whatever the device's clock says.
    const issued = report.lease ? Date.parse(report.lease.issuedAt) : 0;
    const earliest = Math.max(previous?.reportedMs ?? 0, Math.min(receivedMs, Math.max(enrolledMs, issued)));
    const wasWrong = previous?.facts.doubt === 'wrong-clock';
    const delayed = made < receivedMs - LEEWAY_MS;
    // Only a prompt report shows that a clock is right again.
    const wrongClock =
      made > receivedMs + LEEWAY_MS || (delayed && (made < earliest - LEEWAY_MS || anyAhead || wasWrong));
    // It may have been made at any time since `earliest`, so the report before it is in doubt from then on.
    if (previous && wrongClock && !wasWrong && earliest < boundsOf(previous).endsMs) {
      previous = splitInDoubt(previous, earliest, receivedMs);
      observations.push(previous);
    }

    const at = Math.max(earliest, wrongClock ? receivedMs : Math.min(made, receivedMs));
    placements.push({ at, wrongClock });
    if (before && report.followsGap) {
      for (const each of new Set([before, previous ?? before]))
        each.gaps = [...each.gaps, [before.reportedMs, at]];
    }
    const locks = worstOfTargets(report);
    const next: Observation = {
      number: (previous?.number ?? 0) + 1,
      facts: factsOf(report, locks, wrongClock),
      reasons: mapLocks((name) => storable(locks[name].reason)),
      cover: [[at, at + SILENCE_MS, delayed && !wrongClock ? 1 : 0, Math.max(0, receivedMs - at)]],
      behind: behindFor(report, at, previous),
      gaps: [],
      leaseEndsMs: report.lease && Date.parse(report.lease.expiresAt),
      reportedMs: at,
    };
    if (previous && !report.followsGap && continues(previous, next)) {
      extend(previous, next);
    } else {
      if (previous) cut(previous.cover, at);
      observations.push(next);
    }
  }
  return { observations, placements };
}

export function isAhead({ madeAt }: Pick<Report, 'madeAt'>, receivedMs: number): boolean {
  return Date.parse(madeAt) > receivedMs + LEEWAY_MS;
}

/** It vouches for nothing after `time`. */
export function endedAt(observation: Observation, time: number): Observation {
  const ended = copyOf(observation);
  cut(ended.cover, Math.max(time, ended.reportedMs));
  return ended;
}

/** With no new report, the device fell behind at `time`, or was assigned a policy again that asks for no more. */
export function withBehind(observation: Observation, isBehind: boolean, time: number): Observation {
  const closed = observation.behind.flatMap(([since, until]): Observation['behind'] => {
    if (until !== null) return [[since, until]];
    return time - since > BEHIND_GRACE_MS ? [[since, time]] : [];
  });
  return { ...observation, behind: isBehind ? [...closed, [time, null]] : closed };
}

export function boundsOf({ cover }: Pick<Observation, 'cover'>): { startsMs: number; endsMs: number } {
  return { startsMs: cover[0]?.[0] ?? 0, endsMs: cover.at(-1)?.[1] ?? 0 };
}

/** Whether a wrong clock, a clone or a later report ended it before its newest report's two hours were up. */
export function wasCutShort(observation: Observation): boolean {
  return boundsOf(observation).endsMs < observation.reportedMs + SILENCE_MS;
}

/** A report over a fleet asks for the state of a few sets of facts, millions of times. */
const timelessStates = new WeakMap<Facts, DeviceState>();

/** The device's state at a time that the observation covers. A lock's reason is missing where `facts` has none. */
export function stateAt(observed: Omit<Observed, 'cover'>, time: number): DeviceState {
  const { facts, behind, leaseEndsMs } = observed;
  const isGap = isInGap(observed, time);
  const since = behind.find(([from, until]) => from <= time && time < (until ?? Infinity))?.[0];
  const isTimeless = !isGap && since === undefined && time < (leaseEndsMs ?? Infinity);
  const known = isTimeless && timelessStates.get(facts);
  if (known) return known;

  const { locks, doubt, proofFailure } = facts;
  const doubts = doubt
    ? [doubt === 'wrong-clock' ? WRONG_CLOCK : { cause: doubt, message: UNOBSERVED_CAUSES[doubt] }]
    : [];
  const state = deviceState(
    {
      report: { locks: isGap ? inDoubt(locks as Locks, GAP) : (locks as Locks) },
      proofFailed: proofFailure !== undefined,
      doubts,
      leaseExpiresAt: leaseEndsMs ?? undefined,
      behind: since === undefined ? undefined : { since },
    },
    time,
  );
  if (isTimeless) timelessStates.set(facts, state);
  return state;
}

export function isInGap({ gaps }: Pick<Observed, 'gaps'>, time: number): boolean {
  return gaps.some(([from, to]) => from <= time && time < to);
}

/** The times between `from` and `to` at which `stateAt` may change with no report, in order. */
export function turnsOf({ behind, gaps, leaseEndsMs }: Observed, from: number, to: number): number[] {
  if (behind.length + gaps.length === 0 && (leaseEndsMs ?? to) >= to) return [];
  const times = [
    leaseEndsMs,
    ...gaps.flat(),
    ...behind.flatMap(([since, until]) => [since + BEHIND_GRACE_MS, until]),
  ];
  return times
    .filter((time): time is number => time !== null && from < time && time < to)
    .sort((a, b) => a - b);
}

/** Ends the observation at `time`, and returns the rest of it. That vouches for no held lock, and keeps its lapses. */
function splitInDoubt(observation: Observation, time: number, receivedMs: number): Observation {
  const rest: Observation = {
    ...observation,
    number: observation.number + 1,
    facts: { ...observation.facts, doubt: 'wrong-clock' },
    cover: [[time, boundsOf(observation).endsMs, 0, Math.max(0, receivedMs - time)]],
  };
  cut(observation.cover, time);
  return rest;
}

/** Facts are never changed, so they are shared. */
function copyOf(observation: Observation): Observation {
  return { ...observation, cover: observation.cover.map((stretch): Stretch => [...stretch]) };
}

function factsOf(report: ObservedReport, locks: Locks, wrongClock: boolean): Facts {
  const { policy, features } = report;
  return {
    locks: mapLocks((name) => {
      const { state, basis, reason } = locks[name];
      return state === 'held' || state === 'off'
        ? { state, basis }
        : { state, basis, reason: storable(reason.slice(0, MAX_REASON)) };
    }),
    policy: policy && { ...policy, name: storable(policy.name) },
    doubt: reportDoubts(report, wrongClock)[0]?.cause ?? null,
    ...proofFailureIn(report),
    ...(!features.includes(EXTENSIONS_FEATURE) && { olderAgent: true }),
  };
}

function proofFailureIn(report: ObservedReport): Pick<Facts, 'proofFailure'> {
  const failed = failedProofs(report);
  if (failed.length === 0) return {};
  const locks = LOCK_NAMES.filter((name) => failed.some((proof) => proof.locks[name].result === 'failed'));
  const reason = failed
    .map((proof) => `The proof failed on ${proof.runtime}: ${proof.reason ?? ''}`)
    .join(' ');
  // A probe that belongs to no lock still got out of the sandbox.
  return { proofFailure: { locks: locks.length > 0 ? locks : ['sandbox'], reason: storable(reason) } };
}

/** A report that waited out an outage may cover a time for which its policy was behind, and no longer is. */
function behindFor(
  report: ObservedReport,
  at: number,
  previous: Observation | undefined,
): Observation['behind'] {
  const earlier = previous && previous.facts.policy?.digest === report.policy?.digest ? previous.behind : [];
  const closed = earlier.filter(([, until]) => until !== null && until > at);
  return report.behindSince === undefined ? closed : [...closed, [report.behindSince, null]];
}

function continues(previous: Observation, next: Observation): boolean {
  const { endsMs } = boundsOf(previous);
  if (next.reportedMs > endsMs && (previous.cover.length >= MAX_STRETCHES || wasCutShort(previous)))
    return false;
  // A renewal must not erase the time for which the old lease had run out.
  const leaseEnds = Math.min(previous.leaseEndsMs ?? 0, next.leaseEndsMs ?? 0);
  const leased = previous.leaseEndsMs === next.leaseEndsMs || leaseEnds >= Math.min(endsMs, next.reportedMs);
  const saying = ({ facts, reasons, behind }: Observation): unknown => [
    facts,
    reasons,
    behind.find(([, until]) => until === null),
  ];
  return leased && isDeepStrictEqual(saying(previous), saying(next));
}

function extend(previous: Observation, { cover, leaseEndsMs, reportedMs }: Observation): void {
  for (const stretch of cover) {
    const [at, to, late] = stretch;
    // What a prompt report already covers is not late.
    const from = late ? Math.max(at, boundsOf(previous).endsMs) : at;
    cut(previous.cover, from);
    const tail = previous.cover.at(-1);
    if (tail?.[1] !== from) previous.cover.push(stretch);
    else if (tail[2] === late) tail[1] = to;
    else previous.cover.push([from, to, late]);
  }
  Object.assign(previous, { leaseEndsMs, reportedMs });
}

function cut(cover: Stretch[], time: number): void {
  while ((cover.at(-1)?.[0] ?? time) > time) cover.pop();
  const tail = cover.at(-1);
  if (tail) tail[1] = Math.min(tail[1], time);
}
