// One device's figures for a period, as a pure function of its observations.
import {
  LOCK_NAMES,
  mapLocks,
  type LockName,
  type Locks,
  type PolicyRef,
  type Verdict,
} from '@lockstep/model';
import type { DeviceCompliance, Lapse, LockTime, RevisionTimes, UnobservedCause } from '@lockstep/protocol';
import { verdictOf } from '@lockstep/targets';
import { iso, type Facts, type Observed, type Window } from '../../devices/index.js';
import { standingAt } from './standing.js';
import type { Series, Trend } from './trend.js';

export interface Service {
  enrolledMs: number;
  revokedMs: number | null;
  retiredMs: number | null;
}

export type Tally = Pick<
  DeviceCompliance,
  'verdict' | 'policy' | 'denominatorMs' | 'locks' | 'unvouched' | 'lapses' | 'revisions'
>;

/** What lies within the period of one observation. */
interface Extent {
  from: number;
  to: number;
  ms: number;
  lateMs: number;
  vouchedMs: number;
  vouchedLateMs: number;
}

const SERIES: Partial<Record<Verdict, Series>> = {
  compliant: 'compliantMs',
  'non-compliant': 'nonCompliantMs',
  exempt: 'exemptMs',
};

export function tally(
  device: Service,
  observations: readonly Observed[],
  window: Window & { keptFrom: number },
  trend: Trend,
  revisions: RevisionTimes,
): Tally {
  const start = Math.max(window.from, device.enrolledMs);
  const end = Math.max(start, Math.min(window.to, device.retiredMs ?? Infinity));
  const from = Math.min(end, Math.max(start, window.keptFrom));
  const to = Math.max(from, Math.min(end, device.revokedMs ?? Infinity));
  trend.add('denominatorMs', start, end);

  const sheet = new Sheet(end - start);
  sheet.doubt('silent', to - from);
  sheet.doubt('pruned', from - start);
  sheet.doubt('revoked', end - to);
  for (const observation of observations) {
    const extent = measure(observation, from, to, trend);
    if (!extent) continue;
    sheet.add(observation.facts, extent);
    const { policy } = observation.facts;
    const [last, deviceMs] = window.moment ? [extent.from, 0] : [extent.to, extent.ms];
    if (policy) revisions.add({ ...policy, from: iso(extent.from), to: iso(last), deviceMs });
  }

  const { verdict, policy, locks } = standingAt(end - 1, observations, device, window.keptFrom);
  const { moment } = window;
  return {
    verdict,
    policy,
    denominatorMs: moment ? 0 : end - start,
    locks: mapLocks((name) => {
      const { state, basis, reason = null } = locks[name];
      return { state, basis, reason, time: moment ? null : sheet.times[name] };
    }),
    unvouched: moment
      ? []
      : [...sheet.unvouched].filter(([, ms]) => ms > 0).map(([cause, ms]) => ({ cause, ms })),
    lapses: moment
      ? sheet.lapses.map((lapse) => ({ ...lapse, to: lapse.from, lapsedMs: 0, lateMs: 0 }))
      : sheet.lapses,
    revisions: sheet.revisions,
  };
}

/** Null when none of it lies between `from` and `to`. A state that lasted no time at all is still seen. */
function measure(
  { facts, cover, leaseEndsMs }: Observed,
  from: number,
  to: number,
  trend: Trend,
): Extent | null {
  const vouchedUntil = facts.doubt ? -Infinity : (leaseEndsMs ?? -Infinity);
  const proofFailed = facts.proofFailure !== undefined;
  const series = SERIES[verdictOf({ enrolled: true, locks: facts.locks as Locks, doubts: [], proofFailed })];
  let extent: Extent | null = null;
  for (const stretch of cover) {
    const [start, end] = [Math.max(stretch[0], from), Math.min(stretch[1], to)];
    if (start >= to || (end <= start && stretch[0] < from)) continue;
    const vouched = Math.max(0, Math.min(end, vouchedUntil) - start);
    extent ??= { from: start, to: end, ms: 0, lateMs: 0, vouchedMs: 0, vouchedLateMs: 0 };
    extent.to = end;
    extent.ms += end - start;
    extent.lateMs += stretch[2] * (end - start);
    extent.vouchedMs += vouched;
    extent.vouchedLateMs += stretch[2] * vouched;
    if (series) trend.add(series, start, series === 'compliantMs' ? start + vouched : end);
  }
  return extent;
}

/** All time starts as unobserved, and only an observation moves any of it. */
class Sheet {
  readonly times: Record<LockName, LockTime>;
  readonly unvouched = new Map<UnobservedCause, number>();
  readonly lapses: Lapse[] = [];
  readonly revisions: PolicyRef[] = [];
  private readonly open: Partial<Record<LockName, Lapse>> = {};

  constructor(unobservedMs: number) {
    this.times = mapLocks(() => ({
      heldMs: 0,
      lapsedMs: 0,
      offMs: 0,
      exemptMs: 0,
      unobservedMs,
      enforcedMs: 0,
      lateMs: 0,
    }));
  }

  doubt(cause: UnobservedCause, ms: number): void {
    if (ms !== 0) this.unvouched.set(cause, (this.unvouched.get(cause) ?? 0) + ms);
  }

  add({ locks, policy, doubt, proofFailure }: Facts, extent: Extent): void {
    this.doubt('silent', -extent.ms);
    this.doubt(doubt ?? 'lease-expired', extent.ms - extent.vouchedMs);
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
      if (state === 'unknown') continue;
      // A doubt takes away held time only: a lapse that a device admits to stays a lapse.
      const ms = state === 'held' ? extent.vouchedMs : extent.ms;
      time.unobservedMs -= ms;
      time.lateMs += state === 'held' ? extent.vouchedLateMs : extent.lateMs;
      if (state === 'held') time.heldMs += ms;
      else if (state === 'off') time.offMs += ms;
      else if (state === 'exempt') time.exemptMs += ms;
      else time.lapsedMs += ms;
      if (state === 'held' && basis === 'enforced') time.enforcedMs += ms;
    }
  }

  private lapse(lock: LockName, state: Lapse['state'], cause: string, extent: Extent): void {
    let lapse = this.open[lock];
    if (lapse?.state !== state || lapse.cause !== cause) {
      lapse = this.open[lock] = {
        lock,
        state,
        cause,
        from: iso(extent.from),
        to: '',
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
