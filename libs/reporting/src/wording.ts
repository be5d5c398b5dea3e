// How values are written in a table, and the sentences that several formats share.
import type { Labels, PolicyRef } from '@lockstep/model';
import { duration, labelsText, type Period, type ReportScope, type Totals } from '@lockstep/protocol';
import { count } from '@lockstep/terminal';

export function labelsCell(labels: Labels, none = '-'): string {
  return labelsText(labels, none);
}

export function policyCell(policy: Pick<PolicyRef, 'name' | 'revision'> | null): string {
  return policy ? `${policy.name} r${policy.revision}` : '-';
}

export function timeCell(time: string | null): string {
  return time === null ? 'never' : time.replace(/\.\d+Z$/, 'Z');
}

export function digestCell(digest: string): string {
  return digest.slice(0, 12);
}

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

/** The notices that are known only once every device is counted. */
export function closingNotices({ behindMs, gapMs, devicesWithOlderAgent }: Totals): string[] {
  const notices: string[] = [];
  if (devicesWithOlderAgent > 0) {
    notices.push(
      `${count(devicesWithOlderAgent, 'device')} ran an agent that does not look at hooks and MCP servers. What it called enforced counts as observed. Upgrade the agent.`,
    );
  }
  if (behindMs > 0) {
    notices.push(
      `For ${duration(behindMs)} of device time, a device had not installed a stricter policy that it was assigned. Its held locks count as unobserved. To list those that are behind now: lockstep devices list --behind`,
    );
  }
  if (gapMs > 0) {
    notices.push(
      `For ${duration(gapMs)} of device time, reports that a device made are missing or cannot be dated, as after a full queue, a restore or a wrong server clock. Its held locks count as unobserved. To see which are missing: lockstep evidence export, then lockstep evidence verify`,
    );
  }
  return notices;
}

export function twoPersonText({ period, twoPersonRuleOff: off }: ReportScope): string {
  if (off.length === 0) return `The two-person rule was on${isMoment(period) ? '' : ' throughout'}.`;
  return `The two-person rule was off ${off.map(periodText).join(', and ')}.`;
}
