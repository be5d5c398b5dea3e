// One device's figures for a period, as a pure function of its observations.
import {
  inDoubt,
  LOCK_NAMES,
  mapLocks,
  unknownLock,
  type Doubt,
  type LockName,
  type PolicyRef,
  type Verdict,
} from '@lockstep/model';
import {
  UNOBSERVED_CAUSES,
  type DeviceCompliance,
  type Lapse,
  type LockTime,
  type UnobservedCause,
} from '@lockstep/protocol';
import { isInGap, stateAt, turnsOf, type Facts, type Observed } from '../history/observation.js';
import { iso, joined, periodOf, type Span, type Window } from '../history/window.js';
import type { Service } from './labels.js';
import type { RevisionTimes } from './revision-times.js';
import type { Series, Trend } from './trend.js';

/** What the server records of a device, beside its reports. */
export interface Counted extends Service {
  /** The parts of the period in which it had the labels asked for. In order, and never empty. */
  spans: readonly Span[];
  /** When an exception let it run a command outside the sandbox. */
  excepted: readonly Span[];
}

export type Tally = Pick<
  DeviceCompliance,
  | 'verdict'
  | 'policy'
  | 'labelled'
  | 'denominatorMs'
  | 'locks'
  | 'unvouched'
  | 'behindMs'
  | 'gapMs'
  | 'olderAgent'
  | 'lapses'
  | 'revisions'
>;

/** What lies within the period of one observation, for a time in which the device's state is the same. */
interface Extent {
  from: number;
  to: number;
  ms: number;
  lateMs: number;
}

const SERIES: Partial<Record<Verdict, Series>> = {
  compliant: 'compliantMs',
  'non-compliant': 'nonCompliantMs',
  exempt: 'exemptMs',
};

export function tally(
  device: Counted,
  observations: readonly Observed[],
  window: Window & { keptFrom: number },
  trend: Trend,
  revisions: RevisionTimes,
): Tally {
  const served = joined(device.spans).map((span) => inService(span, device));
  const totals = new TimeTotals();
  for (const span of served) {
    const from = Math.min(span.to, Math.max(span.from, window.keptFrom));
    const to = Math.max(from, Math.min(span.to, device.revokedMs ?? Infinity));
    trend.add('denominatorMs', span.from, span.to);
    totals.begin(span.to - span.from);
    totals.doubt('silent', to - from);
    totals.doubt('pruned', from - span.from);
    totals.doubt('revoked', span.to - to);
    for (const observation of observations) {
      const { facts, cover } = observation;
      const turns = turnsWithin(observation, device.excepted, from, to);
      for (let index = 0, since = from; index <= turns.length; since = turns[index++] ?? to) {
        const { verdict, doubts } = stateAt(observation, since);
        const isExcepted = device.excepted.some((each) => each.from <= since && since < each.to);
        const series = isExcepted && verdict === 'compliant' ? 'exceptedMs' : SERIES[verdict];
        const extent = measure(cover, since, turns[index] ?? to, series, trend);
        if (!extent) continue;
        totals.add(facts, causeOf(observation, since, doubts), extent, isExcepted);
        if (!facts.policy) continue;
        if (window.moment) revisions.add(facts.policy, extent.from, extent.from, 0);
        else revisions.add(facts.policy, extent.from, extent.to, extent.ms);
      }
    }
  }

  const end = served.at(-1)?.to ?? window.to;
  const { verdict, policy, locks } = recordAt(end - 1, observations, device, window.keptFrom);
  const whole = inService(window, device);
  const { moment } = window;
  return {
    verdict,
    policy,
    labelled:
      totals.denominatorMs === whole.to - whole.from
        ? null
        : served.map((span) => periodOf({ ...span, moment })),
    denominatorMs: moment ? 0 : totals.denominatorMs,
    locks: mapLocks((name) => {
      const { state, basis, reason = null } = locks[name];
      return { state, basis, reason, time: moment ? null : totals.times[name] };
    }),
    unvouched: moment
      ? []
      : [...totals.unvouched].filter(([, ms]) => ms > 0).map(([cause, ms]) => ({ cause, ms })),
    behindMs: moment ? 0 : totals.behindMs,
    gapMs: moment ? 0 : totals.gapMs,
    olderAgent: totals.olderAgent,
    lapses: moment
      ? totals.lapses.map((lapse) => ({ ...lapse, to: lapse.from, lapsedMs: 0, lateMs: 0 }))
      : totals.lapses,
    revisions: totals.revisions,
  };
}

function inService(span: Span, { enrolledMs, retiredMs }: Service): Span {
  const from = Math.max(span.from, enrolledMs);
  return { from, to: Math.max(from, Math.min(span.to, retiredMs ?? Infinity)) };
}

/** The times between `from` and `to` at which the way that an observation counts may change, in order. */
function turnsWithin(observation: Observed, excepted: readonly Span[], from: number, to: number): number[] {
  const until = Math.min(to, (observation.cover.at(-1)?.[1] ?? to) + 1);
  const turns = turnsOf(observation, from, until);
  if (excepted.length === 0) return turns;
  const ends = excepted.flatMap((each) => [each.from, each.to]).filter((time) => from < time && time < until);
  return [...turns, ...ends].sort((a, b) => a - b);
}

/** The device's state at one time. A report is evidence, so any doubt makes a held lock `unknown` there. */
function recordAt(
  time: number,
  observations: readonly Observed[],
  { revokedMs }: Service,
  keptFrom: number,
): Pick<Facts, 'policy' | 'locks'> & { verdict: Verdict } {
  const unseen = (cause: UnobservedCause): ReturnType<typeof recordAt> => ({
    verdict: 'unknown',
    policy: null,
    locks: mapLocks(() => unknownLock(UNOBSERVED_CAUSES[cause])),
  });
  if (time < keptFrom) return unseen('pruned');
  if (revokedMs !== null && time >= revokedMs) return unseen('revoked');
  const seen = observations.findLast(({ cover }) => cover.some((each) => each[0] <= time && time < each[1]));
  if (!seen) return unseen('silent');
  const { verdict, locks, doubts } = stateAt(seen, time);
  const cause = causeOf(seen, time, doubts);
  // In a gap, and where the device is behind, its held locks are unknown already.
  const shown =
    cause && cause !== 'gap' && cause !== 'behind' ? inDoubt(locks, UNOBSERVED_CAUSES[cause]) : locks;
  return { verdict, policy: seen.facts.policy, locks: shown };
}

/** The causes are a closed list to the commands that read them, so each of these counts as a case of an older one. */
const COUNTED_AS = { behind: 'refused-offer', gap: 'silent' } as const;
type Cause = UnobservedCause | keyof typeof COUNTED_AS;

/** Time counts under one cause: a gap, the report's own, or else the one that time brought. */
function causeOf(observed: Observed, time: number, [first]: readonly Doubt[]): Cause | null {
  if (isInGap(observed, time)) return 'gap';
  const { doubt } = observed.facts;
  if (doubt || !first) return doubt;
  return first.cause === 'behind' ? 'behind' : 'lease-expired';
}

/** Null when none of `cover` lies between `from` and `to`. A state that lasted no time at all is still seen. */
function measure(
  cover: Observed['cover'],
  from: number,
  to: number,
  series: Series | undefined,
  trend: Trend,
): Extent | null {
  let extent: Extent | null = null;
  for (const stretch of cover) {
    const start = Math.max(stretch[0], from);
    const end = Math.min(stretch[1], to);
    if (start >= to || (end <= start && stretch[0] < from)) continue;
    extent ??= { from: start, to: end, ms: 0, lateMs: 0 };
    extent.to = end;
    extent.ms += end - start;
    extent.lateMs += stretch[2] * (end - start);
    if (series) trend.add(series, start, end);
  }
  return extent;
}

/** All time starts as unobserved, and only an observation moves any of it. */
class TimeTotals {
  readonly times = mapLocks((): LockTime => ({
    heldMs: 0,
    exceptedMs: 0,
    lapsedMs: 0,
    offMs: 0,
    exemptMs: 0,
    unobservedMs: 0,
    enforcedMs: 0,
    lateMs: 0,
  }));
  readonly unvouched = new Map<UnobservedCause, number>();
  readonly lapses: Lapse[] = [];
  readonly revisions: PolicyRef[] = [];
  denominatorMs = 0;
  behindMs = 0;
  gapMs = 0;
  olderAgent = false;
  private open: Partial<Record<LockName, Lapse>> = {};

  /** Starts a span of this length. No lapse runs on from the one before. */
  begin(ms: number): void {
    this.denominatorMs += ms;
    for (const name of LOCK_NAMES) this.times[name].unobservedMs += ms;
    this.open = {};
  }

  doubt(cause: UnobservedCause, ms: number): void {
    if (ms !== 0) this.unvouched.set(cause, (this.unvouched.get(cause) ?? 0) + ms);
  }

  add(facts: Facts, cause: Cause | null, extent: Extent, isExcepted: boolean): void {
    const { locks, policy, proofFailure } = facts;
    this.doubt('silent', -extent.ms);
    if (cause) this.doubt(cause === 'behind' || cause === 'gap' ? COUNTED_AS[cause] : cause, extent.ms);
    if (cause === 'gap') this.gapMs += extent.ms;
    if (cause === 'behind') this.behindMs += extent.ms;
    if (facts.olderAgent) this.olderAgent = true;
    if (
      policy &&
      !this.revisions.some((each) => each.digest === policy.digest && each.revision === policy.revision)
    )
      this.revisions.push(policy);
    for (const name of LOCK_NAMES) {
      const disproved = locks[name].state === 'held' && proofFailure?.locks.includes(name);
      const {
        state,
        basis,
        reason = '',
      } = disproved ? ({ ...proofFailure, state: 'proof-failed', basis: null } as const) : locks[name];
      const time = this.times[name];
      if (state === 'broken' || state === 'unavailable' || state === 'proof-failed')
        this.lapse(name, state, reason, extent);
      else this.open[name] = undefined;
      // A doubt takes away held time only: a lapse that a device admits to stays a lapse.
      if (state === 'unknown' || (state === 'held' && cause)) continue;
      const { ms, lateMs } = extent;
      time.unobservedMs -= ms;
      time.lateMs += lateMs;
      if (state === 'held') time[isExcepted ? 'exceptedMs' : 'heldMs'] += ms;
      else if (state === 'off') time.offMs += ms;
      else if (state === 'exempt') time.exemptMs += ms;
      else time.lapsedMs += ms;
      if (state === 'held' && basis === 'enforced' && !isExcepted) time.enforcedMs += ms;
    }
  }

  private lapse(lock: LockName, state: Lapse['state'], cause: string, extent: Extent): void {
    let lapse = this.open[lock];
    if (lapse?.state !== state || lapse.cause !== cause) {
      lapse = this.open[lock] = {
        from: iso(extent.from),
        to: '',
        lock,
        state,
        cause,
        lapsedMs: 0,
        lateMs: 0,
      };
      this.lapses.push(lapse);
    }
    lapse.to = iso(extent.to);
    lapse.lapsedMs += extent.ms;
    lapse.lateMs += extent.lateMs;
  }
}
