// Filters as SQL on the alias `device`. They must agree with `viewOf`.
import { lockNameSchema, SILENCE_MS, type Labels } from '@lockstep/model';
import type { DeviceFilter, FleetFilter } from '@lockstep/protocol';
import type { ObjectLiteral, WhereExpressionBuilder } from 'typeorm';
import { storable } from '../../platform/index.js';
import { lockInSql } from './lock-summary.js';

export type Condition = [sql: string, parameters: ObjectLiteral];

/** What a verdict depends on besides the device's own row. */
export interface Circumstances {
  now: Date;
  policies: readonly { match: Labels }[];
  rollouts: readonly { id: number; policies: readonly { match: Labels }[] }[];
}

export const HEARD =
  'device.revoked_at IS NULL AND device.cloned_at IS NULL AND device.reported_at > :silentAt';
const STAGED = `EXISTS (SELECT FROM rollout_devices moved, jsonb_array_elements(CAST(:staged AS jsonb)) staged
  WHERE moved.device_id = device.id AND moved.rollout_id = CAST(staged ->> 'id' AS integer)
    AND device.labels @> (staged -> 'match'))`;
export const LOCK_SUMMARY = `CASE WHEN ${HEARD} THEN device.lock_summary END`;
export const VERDICT = `CASE
  WHEN (${HEARD}) IS NOT TRUE THEN 'unknown'
  WHEN device.reported_verdict <> 'compliant' THEN device.reported_verdict
  WHEN device.lease_expires_at > :now AND (device.labels @> ANY (CAST(:matches AS jsonb[])) OR ${STAGED}) THEN 'compliant'
  ELSE 'unknown' END`;
export const POOL_VERDICT = `coalesce(device.reported_verdict, 'unknown')`;

export function narrow(query: WhereExpressionBuilder, conditions: readonly Condition[]): void {
  for (const [sql, parameters] of conditions) query.andWhere(`(${sql})`, parameters);
}

export function fleetConditions({ label = [], policy }: FleetFilter): Condition[] {
  const conditions = label.map((pair, index): Condition => {
    const [key = '', ...value] = pair.split('=');
    const wanted = JSON.stringify({ [key]: value.join('=') });
    return [`device.labels @> CAST(:label${index} AS jsonb)`, { [`label${index}`]: wanted }];
  });
  if (policy !== undefined) conditions.push(['device.policy_name = :policy', { policy }]);
  return conditions;
}

export function deviceConditions(filter: DeviceFilter, circumstances: Circumstances): Condition[] {
  const { name, q, finding, retired, revoked, cloned, pool, verdict, lock = [] } = filter;
  const parameters = parametersOf(circumstances);
  const conditions = fleetConditions(filter);
  if (name !== undefined) {
    conditions.push([
      'lower(device.hostname) = lower(:name) OR starts_with(CAST(device.id AS text), lower(:name))',
      { name },
    ]);
  }
  if (q) conditions.push(searchFor(q));
  if (finding) {
    conditions.push([
      'device.revoked_at IS NULL AND device.id IN (SELECT device_id FROM findings WHERE common_id = :finding)',
      { finding },
    ]);
  }
  if (retired !== undefined) conditions.push([`device.retired_at IS ${retired ? 'NOT NULL' : 'NULL'}`, {}]);
  if (revoked !== undefined) conditions.push([`device.revoked_at IS ${revoked ? 'NOT NULL' : 'NULL'}`, {}]);
  if (cloned !== undefined)
    conditions.push([
      `(device.clone_reason IS NOT NULL AND device.revoked_at IS NULL) = :cloned`,
      { cloned },
    ]);
  if (pool) conditions.push(['device.ephemeral AND device.enrollment_id = :pool', { pool }]);
  else if (name === undefined) conditions.push(['NOT device.ephemeral', {}]);
  if (verdict)
    conditions.push([
      `${pool ? POOL_VERDICT : VERDICT} = ANY (CAST(:verdict AS text[]))`,
      { ...parameters, verdict },
    ]);
  for (const [index, each] of lock.entries()) {
    const [lockName, state] = each.split('=');
    const shown = lockInSql(LOCK_SUMMARY, lockNameSchema.parse(lockName));
    conditions.push([
      state ? `starts_with(${shown}, :state${index})` : `split_part(${shown}, ':', 1) NOT IN ('held', 'off')`,
      { ...parameters, [`state${index}`]: state },
    ]);
  }
  return conditions;
}

/** What `HEARD`, `VERDICT` and `LOCK_SUMMARY` take. */
export function parametersOf({ now, policies, rollouts }: Circumstances): ObjectLiteral {
  return {
    now,
    silentAt: new Date(now.getTime() - SILENCE_MS),
    matches: storableMatches(policies).map((match) => JSON.stringify(match)),
    staged: JSON.stringify(
      rollouts.flatMap(({ id, policies: own }) => storableMatches(own).map((match) => ({ id, match }))),
    ),
  };
}

/** `strpos`, unlike `LIKE`, gives no character a meaning. */
function searchFor(q: string): Condition {
  const texts = ['device.hostname', 'device.owner', 'coalesce(device.assigned_serial, device.serial)'];
  const places = texts.map((text) => `strpos(lower(${text}), lower(:q)) > 0`);
  if (/^[0-9a-f-]+$/i.test(q)) places.push('starts_with(CAST(device.id AS text), lower(:q))');
  return [places.join(' OR '), { q }];
}

/** `jsonb` would refuse any other, and no device has such a label. */
function storableMatches(policies: Circumstances['policies']): Labels[] {
  return policies
    .map(({ match }) => match)
    .filter((match) =>
      Object.entries(match)
        .flat()
        .every((text) => storable(text) === text),
    );
}
