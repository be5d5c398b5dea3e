// Puts a batch's entries on the server's days. A device's clock may be wrong, and its times may be forged.
import { storable, type ActivityKind, type ActivityOutcome } from '@lockstep/model';
import type { ActivityBatch } from '@lockstep/trust';
import type { ClientSessionRow } from './activity.entity.js';
import { DAY_MS, dayOf } from './days.js';

/** A clock that is off by less is taken at its word. */
const CLOCK_SLACK_MS = 5 * 60_000;

export interface Entry {
  deviceId: string;
  day: number;
  account: string;
  count: number;
  firstAt: Date;
  lastAt: Date;
}

export interface TargetEntry extends Entry {
  kind: ActivityKind;
  target: string;
  outcome: ActivityOutcome;
  extension: string;
}

export type SessionEntry = Pick<ClientSessionRow, keyof ClientSessionRow>;

export interface Entries {
  targets: TargetEntry[];
  sessions: SessionEntry[];
  omitted: Entry[];
}

export interface Calendar {
  nowMs: number;
  oldestDay: number;
}

/** No entry lies in the future, and one from before the oldest day that is kept is dropped. */
export function datedEntries(
  batch: ActivityBatch,
  enrolledAt: Date,
  { nowMs, oldestDay }: Calendar,
): Entries {
  // A batch may have waited out an outage, so its age shows no fault. Being signed later than now or before the
  // enrolment does, and its entries then move by as much as the clock was off.
  const signedMs = Date.parse(batch.at);
  const isPossible = signedMs <= nowMs + CLOCK_SLACK_MS && signedMs >= enrolledAt.getTime() - CLOCK_SLACK_MS;
  const shiftMs = isPossible ? 0 : nowMs - signedMs;

  const dated = (given: { user: string; count: number; firstAt: string; lastAt: string }): Entry => {
    const lastMs = Math.min(Date.parse(given.lastAt) + shiftMs, nowMs);
    const day = dayOf(lastMs);
    const firstMs = Math.min(Math.max(Date.parse(given.firstAt) + shiftMs, day * DAY_MS), lastMs);
    const times = { day, firstAt: new Date(firstMs), lastAt: new Date(lastMs) };
    return { deviceId: batch.device, account: storable(given.user), count: given.count, ...times };
  };
  const isKept = ({ day }: Entry): boolean => day >= oldestDay;

  const targets = batch.counts.map(({ kind, target, outcome, extension = '', ...rest }) => ({
    ...dated(rest),
    kind,
    target,
    outcome,
    extension: storable(extension),
  }));
  const sessions = batch.sessions.map(({ client, version, policy, ...rest }) => ({
    ...dated(rest),
    client,
    version: version ?? '',
    policy: storable(policy.name),
    revision: policy.revision,
  }));
  const omitted = batch.omitted.map(({ at, ...rest }) => dated({ ...rest, firstAt: at, lastAt: at }));
  return {
    targets: targets.filter(isKept),
    sessions: sessions.filter(isKept),
    omitted: omitted.filter(isKept),
  };
}
