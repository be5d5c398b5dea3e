// The points and time ticks of the trend chart.
import type { Trend, VerdictCounts } from '@lockstep/protocol';

export type TrendPoint = { at: number } & Partial<VerdictCounts>;

/** An empty point stands in each run of steps without a sample, so that no line is drawn across it. */
export function pointsOf({ stepSeconds, samples }: Trend): TrendPoint[] {
  const stepOf = (at: string): number => Math.floor(Date.parse(at) / 1000 / stepSeconds);
  return samples.flatMap(({ at, verdicts }, index) => {
    const point = { at: Date.parse(at), ...verdicts };
    const next = samples[index + 1];
    const gap = next && stepOf(next.at) > stepOf(at) + 1;
    return gap ? [point, { at: (point.at + Date.parse(next.at)) / 2 }] : [point];
  });
}

const MINUTE = 60_000;
/** In minutes. */
const SPACINGS = [1, 2, 5, 15, 30, 60, 180, 360, 720, 1440];
const MOST_TICKS = 6;

const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });
const calendar = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });

/** Round times of the viewer's own clock. */
export function ticksOf(from: number, to: number): number[] {
  const least = (to - from) / MINUTE / MOST_TICKS;
  const spacing = SPACINGS.find((each) => each >= least) ?? Math.ceil(least / 1440) * 1440;
  const ticks = [];
  const tick = new Date(new Date(from).setHours(0, 0, 0, 0));
  for (let minutes = spacing; tick.getTime() <= to; minutes += spacing) {
    if (tick.getTime() >= from) ticks.push(tick.getTime());
    tick.setTime(new Date(from).setHours(0, minutes, 0, 0));
  }
  return ticks;
}

/** Midnight is named by its date. */
export function tickLabel(at: number): string {
  const time = clock.format(at);
  return time === '00:00' ? calendar.format(at) : time;
}
