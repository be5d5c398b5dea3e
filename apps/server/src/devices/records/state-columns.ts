// The SQL twin of `deviceState`, for filters and counts, on the alias `device`. The function itself fills a few columns
// when a report arrives, so the SQL adds only what time and the server's own changes do to them.
// test/server/state-columns.test.ts holds the two to the same answers.
import {
  BEHIND_GRACE_MS,
  deviceState,
  LOCK_NAMES,
  SILENCE_MS,
  type Labels,
  type LockName,
} from '@lockstep/model';
import { reportedFacts, type Reported } from '@lockstep/trust';
import type { ObjectLiteral } from 'typeorm';
import { storable } from '../../platform/index.js';
import type { DeviceRow } from './device.entity.js';

/** What a device's state depends on besides its own row. */
export interface Circumstances {
  now: Date;
  live: readonly { match: Labels }[];
  rollouts: readonly { id: number; policies: readonly { match: Labels }[] }[];
}

/** `lockSummary` is the four locks as one short text, such as `held:enforced held:observed broken off`. */
export function stateColumnsOf(
  reported: Reported,
): Pick<DeviceRow, 'reportedVerdict' | 'lockSummary' | 'policyName' | 'policyDigest' | 'leaseExpiresAt'> {
  const { policy, lease } = reported;
  // Before any time has told on it.
  const { verdict, locks } = deviceState(reportedFacts(reported), -Infinity);
  return {
    reportedVerdict: verdict,
    lockSummary: LOCK_NAMES.map((name) =>
      [locks[name].state, locks[name].basis].filter(Boolean).join(':'),
    ).join(' '),
    policyName: policy && storable(policy.name),
    policyDigest: policy?.digest ?? null,
    leaseExpiresAt: lease && new Date(lease.expiresAt),
  };
}

const HEARD = 'device.revoked_at IS NULL AND device.cloned_at IS NULL AND device.reported_at > :silentAt';
const PAST_GRACE = 'device.behind_since <= :graceAt';
const ASSIGNED = `device.labels @> ANY (CAST(:matches AS jsonb[])) OR EXISTS (
  SELECT FROM rollout_devices moved, jsonb_array_elements(CAST(:staged AS jsonb)) staged
  WHERE moved.device_id = device.id AND moved.rollout_id = CAST(staged ->> 'id' AS integer)
    AND device.labels @> (staged -> 'match'))`;

export const VERDICT = `CASE
  WHEN (${HEARD}) IS NOT TRUE THEN 'unknown'
  WHEN device.reported_verdict <> 'compliant' THEN device.reported_verdict
  WHEN ${PAST_GRACE} THEN 'unknown'
  WHEN device.lease_expires_at > :now AND (${ASSIGNED}) THEN 'compliant'
  ELSE 'unknown' END`;

/** Null for a device that is not heard from. */
export const LOCK_SUMMARY = `CASE
  WHEN (${HEARD}) IS NOT TRUE THEN NULL
  WHEN ${PAST_GRACE} THEN
    replace(replace(replace(device.lock_summary, 'held:enforced', 'held'), 'held:observed', 'held'), 'held', 'unknown')
  ELSE device.lock_summary END`;

/** An ephemeral device's verdict at its one sync. */
export const POOL_VERDICT = `coalesce(device.reported_verdict, 'unknown')`;

/** What `VERDICT` and `LOCK_SUMMARY` take. */
export function parametersOf({ now, live, rollouts }: Circumstances): ObjectLiteral {
  return {
    now,
    silentAt: new Date(now.getTime() - SILENCE_MS),
    graceAt: new Date(now.getTime() - BEHIND_GRACE_MS),
    matches: storableMatches(live).map((match) => JSON.stringify(match)),
    staged: JSON.stringify(
      rollouts.flatMap(({ id, policies }) => storableMatches(policies).map((match) => ({ id, match }))),
    ),
  };
}

/** One lock's `STATE` or `STATE:BASIS`. Without a summary, nothing is known. */
export function lockIn(summary: string | null, name: LockName): string {
  return summary?.split(' ')[LOCK_NAMES.indexOf(name)] ?? 'unknown';
}

/** `lockIn` of `LOCK_SUMMARY`, as SQL. */
export function lockInSql(name: LockName): string {
  return `coalesce(split_part(${LOCK_SUMMARY}, ' ', ${LOCK_NAMES.indexOf(name) + 1}), 'unknown')`;
}

/** `jsonb` would refuse any other, and no device has such a label. */
function storableMatches(policies: Circumstances['live']): Labels[] {
  return policies
    .map(({ match }) => match)
    .filter((match) =>
      Object.entries(match)
        .flat()
        .every((text) => storable(text) === text),
    );
}
