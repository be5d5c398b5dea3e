import {
  TIME_VERDICTS,
  type DeviceCompliance,
  type LockTime,
  type RevisionTime,
  type TimeVerdict,
  type Totals,
  type TrendStep,
} from '@lockstep/protocol';
import { LOCK_NAMES, LOCK_STATES, mapLocks, VERDICTS } from '@lockstep/model';
import type { DevicesPage } from './figures/devices-page.js';
import { RevisionTimes } from './figures/revision-times.js';

export const TIME_FIELDS = [
  'heldMs',
  'exceptedMs',
  'lapsedMs',
  'offMs',
  'exemptMs',
  'unobservedMs',
  'enforcedMs',
  'lateMs',
] as const;
const TREND_FIELDS = ['denominatorMs', 'compliantMs', 'exceptedMs', 'nonCompliantMs', 'exemptMs'] as const;

function zeros<K extends string>(keys: readonly K[]): Record<K, number> {
  return Object.fromEntries(keys.map((key) => [key, 0])) as Record<K, number>;
}

/** Adds up the pages of a report. Its size does not grow with the fleet. */
export class Summary {
  readonly totals: Totals;
  private readonly times = new RevisionTimes();

  constructor(private readonly period: { from: string; to: string }) {
    const moment = period.from === period.to;
    const locks = mapLocks(() => ({ states: zeros(LOCK_STATES), time: moment ? null : zeros(TIME_FIELDS) }));
    this.totals = {
      devices: 0,
      retired: 0,
      relabelled: 0,
      verdicts: zeros(VERDICTS),
      denominatorMs: 0,
      verdictMs: moment ? null : zeros(TIME_VERDICTS),
      locks,
      unvouchedMs: {},
      behindMs: 0,
      gapMs: 0,
      devicesWithOlderAgent: 0,
      lapses: 0,
      devicesWithLapses: 0,
      devicesNeverObserved: 0,
      trend: [],
    };
  }

  /** The revisions that devices reported enforcing, and when. */
  get revisions(): (RevisionTime & { devices: number })[] {
    return this.times.withDevices.sort(
      (a, b) => a.name.localeCompare(b.name, 'en') || a.revision - b.revision,
    );
  }

  add({ items, trend, revisionTimes }: DevicesPage): void {
    const { verdictMs } = this.totals;
    for (const device of items) this.addDevice(device);
    for (const time of revisionTimes)
      this.times.add(time, Date.parse(time.from), Date.parse(time.to), time.deviceMs);
    for (const [index, step] of trend.entries()) {
      const sum = (this.totals.trend[index] ??= { ...step, ...zeros(TREND_FIELDS) });
      for (const field of TREND_FIELDS) sum[field] += step[field];
      if (verdictMs) for (const [verdict, ms] of verdictTimes(step)) verdictMs[verdict] += ms;
    }
  }

  private addDevice(device: DeviceCompliance): void {
    const { totals } = this;
    const gone = departureOf(device, this.period);
    totals.devices++;
    if (gone) totals[gone]++;
    else totals.verdicts[device.verdict]++;
    totals.denominatorMs += device.denominatorMs;
    totals.behindMs += device.behindMs;
    totals.gapMs += device.gapMs;
    if (device.olderAgent) totals.devicesWithOlderAgent++;
    totals.lapses += device.lapses.length;
    if (device.lapses.length > 0) totals.devicesWithLapses++;
    if (device.locks.sandbox.time?.unobservedMs === device.denominatorMs) totals.devicesNeverObserved++;
    for (const name of LOCK_NAMES) {
      const { state, time } = device.locks[name];
      const sum = totals.locks[name];
      if (!gone) sum.states[state]++;
      if (time && sum.time) addTime(sum.time, time);
    }
    for (const { cause, ms } of device.unvouched)
      totals.unvouchedMs[cause] = (totals.unvouchedMs[cause] ?? 0) + ms;
    for (const ref of device.revisions) this.times.addDevice(ref);
  }
}

/** Not a loop over `TIME_FIELDS`, which takes several times as long. */
function addTime(sum: LockTime, time: LockTime): void {
  sum.heldMs += time.heldMs;
  sum.exceptedMs += time.exceptedMs;
  sum.lapsedMs += time.lapsedMs;
  sum.offMs += time.offMs;
  sum.exemptMs += time.exemptMs;
  sum.unobservedMs += time.unobservedMs;
  sum.enforcedMs += time.enforcedMs;
  sum.lateMs += time.lateMs;
}

/** Why a device is in none of the counts at the end of the period, if it is in none. */
export function departureOf(
  { retiredAt, labelled }: DeviceCompliance,
  { to }: { to: string },
): 'retired' | 'relabelled' | null {
  const isRetired = retiredAt !== null && retiredAt <= to;
  const end = isRetired ? retiredAt : to;
  if ((labelled?.at(-1)?.to ?? end) < end) return 'relabelled';
  return isRetired ? 'retired' : null;
}

/** A step's whole denominator, by verdict. */
export function verdictTimes(step: TrendStep): [TimeVerdict, number][] {
  const { denominatorMs, compliantMs, exceptedMs, nonCompliantMs, exemptMs } = step;
  return [
    ['non-compliant', nonCompliantMs],
    ['compliant', compliantMs],
    ['excepted', exceptedMs],
    ['exempt', exemptMs],
    ['unknown', denominatorMs - compliantMs - exceptedMs - nonCompliantMs - exemptMs],
  ];
}
