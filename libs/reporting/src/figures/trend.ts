import type { TrendStep } from '@lockstep/protocol';
import { iso, type Window } from '../history/window.js';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const MAX_STEPS = 96;

export type Series = Exclude<keyof TrendStep, 'from' | 'to'>;

/** Device time in equal steps: hours for a short period, and otherwise whole days. */
export class Trend {
  private readonly stepMs: number;
  private readonly sums: Record<Series, Float64Array>;

  constructor(private readonly window: Window) {
    const length = window.to - window.from;
    this.stepMs = length <= MAX_STEPS * HOUR_MS ? HOUR_MS : Math.ceil(length / MAX_STEPS / DAY_MS) * DAY_MS;
    const zeros = (): Float64Array => new Float64Array(window.moment ? 0 : Math.ceil(length / this.stepMs));
    this.sums = {
      denominatorMs: zeros(),
      compliantMs: zeros(),
      exceptedMs: zeros(),
      nonCompliantMs: zeros(),
      exemptMs: zeros(),
    };
  }

  get steps(): TrendStep[] {
    const { window, stepMs, sums } = this;
    return Array.from(sums.denominatorMs, (denominatorMs, index) => ({
      from: iso(window.from + index * stepMs),
      to: iso(Math.min(window.from + (index + 1) * stepMs, window.to)),
      denominatorMs,
      compliantMs: sums.compliantMs[index] as number,
      exceptedMs: sums.exceptedMs[index] as number,
      nonCompliantMs: sums.nonCompliantMs[index] as number,
      exemptMs: sums.exemptMs[index] as number,
    }));
  }

  add(series: Series, from: number, to: number): void {
    const sums = this.sums[series];
    let index = Math.floor((from - this.window.from) / this.stepMs);
    for (let at = from; at < to && index < sums.length; index++) {
      const end = Math.min(to, this.window.from + (index + 1) * this.stepMs);
      (sums[index] as number) += end - at;
      at = end;
    }
  }
}
