// Words and figures that several formats share.
import type { LockTime, Period, ReportScope } from '@lockstep/protocol';
import { count } from '@lockstep/terminal';
import { timeCell } from '../cells.js';
import type { Reconciliation } from '../inventory/reconcile.js';

/** The parts that add up to the denominator. */
export const SHARES = ['held', 'lapsed', 'off', 'exempt', 'unobserved'] as const;
export const timeOf = (time: LockTime, share: (typeof SHARES)[number]): number => time[`${share}Ms`];

export const UNKNOWN_REVISION = 'This server did not make this revision.';

export function isMoment({ from, to }: Period): boolean {
  return from === to;
}

export function periodText(period: Period): string {
  return isMoment(period)
    ? `at ${timeCell(period.from)}`
    : `from ${timeCell(period.from)} until ${timeCell(period.to)}`;
}

export function denominatorText(period: Period): string {
  return isMoment(period)
    ? 'The devices that were enrolled and not retired at that moment.'
    : "Each device's time in the period, from its enrolment until its retirement. Unobserved time is part of it, and is neither held nor lapsed.";
}

export function noticesOf({ period, retention }: ReportScope, asked: Partial<Period>): string[] {
  const notices: string[] = [];
  if (retention.exceeded) {
    notices.push(
      `The report reaches beyond the retention of ${count(retention.months, 'month')}. Time before ${timeCell(retention.keptFrom)} counts as unobserved.`,
    );
  }
  if (asked.to !== undefined && asked.to > period.to)
    notices.push(`${timeCell(asked.to)} lies in the future, so the report ends at ${timeCell(period.to)}.`);
  return notices;
}

export function twoPersonText({ period, twoPersonRuleOff: off }: ReportScope): string {
  if (off.length === 0) return `The two-person rule was on${isMoment(period) ? '' : ' throughout'}.`;
  return `The two-person rule was off ${off.map(periodText).join(', and ')}.`;
}

export function inventoryText({
  file,
  machines,
  enrolled,
  enrolledByName,
  devicesNotListed,
}: Reconciliation): string {
  return (
    `${file} lists ${count(machines, 'machine')}. Enrolled: ${enrolled}, of which ${enrolledByName} matched by name alone. ` +
    `Enrolled devices that it does not list: ${devicesNotListed}.`
  );
}

/** Never 100% for less than all, nor 0% for more than nothing. */
export function percent(part: number, whole: number): string {
  if (whole === 0) return '-';
  if (part === 0 || part === whole) return part === 0 ? '0%' : '100%';
  const share = (100 * part) / whole;
  if (share < 0.1) return '<0.1%';
  return share > 99.9 ? '>99.9%' : `${share.toFixed(1)}%`;
}

export function duration(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes === 0) return ms > 0 && ms < 1000 ? '<1 s' : `${Math.floor(ms / 1000)} s`;
  const parts = { d: Math.floor(minutes / 1440), h: Math.floor(minutes / 60) % 24, min: minutes % 60 };
  return Object.entries(parts)
    .flatMap(([unit, amount]) => (amount > 0 ? [`${amount.toLocaleString('en-US')} ${unit}`] : []))
    .join(' ');
}
