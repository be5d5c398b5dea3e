// When a thread's work is over. No disk, network or clock.
import { isOpen, type PullRequest, type Thread } from './thread.js';

const DAY_MS = 86_400_000;

export interface SettleSettings {
  settleOnMerge?: boolean | undefined;
  /** Null, like the default, means never. */
  settleAfterDays?: number | null | undefined;
}

/** The organisation's settings. A project's, under its repository (`host/owner/name`) or folder, win over them. */
export interface SettlePolicy extends SettleSettings {
  projects?: Record<string, SettleSettings> | undefined;
}

export function settingsFor(
  policy: SettlePolicy,
  { repository, project }: Thread,
): { settleOnMerge: boolean; settleAfterDays: number | null } {
  const layers = [policy.projects?.[project], policy.projects?.[repository ?? ''], policy];
  return {
    settleOnMerge: layers.find((layer) => layer?.settleOnMerge !== undefined)?.settleOnMerge ?? true,
    settleAfterDays: layers.find((layer) => layer?.settleAfterDays !== undefined)?.settleAfterDays ?? null,
  };
}

/** Whether the thread's own state lets a worker settle it. */
export function maySettle(thread: Thread, now: Date): boolean {
  const snoozed = thread.snoozedUntil !== null && Date.parse(thread.snoozedUntil) > now.getTime();
  return isOpen(thread) && !thread.pinned && !snoozed && thread.autoSettle && thread.override === null;
}

export function isInactive(thread: Thread, policy: SettlePolicy, now: Date): boolean {
  const { settleAfterDays } = settingsFor(policy, thread);
  return settleAfterDays !== null && now.getTime() - Date.parse(thread.activeAt) >= settleAfterDays * DAY_MS;
}

/** How `pullRequest` ends the thread, if it does. */
export function endingBy(
  pullRequest: PullRequest | null,
  thread: Thread,
  policy: SettlePolicy,
): 'merged' | 'closed' | null {
  if (!pullRequest || pullRequest.state === 'open' || pullRequest.endedAt === null) return null;
  if (!settingsFor(policy, thread).settleOnMerge) return null;
  const ended = Date.parse(pullRequest.endedAt);
  // GitHub gives whole seconds, and such a time stands for any moment of its second.
  const latest = ended % 1000 === 0 ? ended + 999 : ended;
  return latest > Math.max(Date.parse(thread.createdAt), Date.parse(thread.actedAt))
    ? pullRequest.state
    : null;
}
