// Filters as SQL on the alias `device`. They must agree with `viewOf`.
import type { DeviceFilter, FleetFilter } from '@lockstep/protocol';
import type { Labels } from '@lockstep/settings';
import { SILENCE_MS } from '@lockstep/trust';
import type { ObjectLiteral, WhereExpressionBuilder } from 'typeorm';
import { storable } from '../http/request-parts.js';

export type Condition = [sql: string, parameters: ObjectLiteral];

/** What a verdict depends on besides the device's own row. */
export interface Circumstances {
  now: Date;
  policies: readonly { match: Labels }[];
  rollouts: readonly { id: number; policies: readonly { match: Labels }[] }[];
}

const HEARD = 'device.revoked_at IS NULL AND device.reported_at > :silentAt';
const STAGED = `EXISTS (SELECT FROM rollout_devices moved, jsonb_array_elements(CAST(:staged AS jsonb)) staged
  WHERE moved.device_id = device.id AND moved.rollout_id = CAST(staged ->> 'id' AS integer)
    AND device.labels @> (staged -> 'match'))`;
const VERDICT = `CASE
  WHEN (${HEARD}) IS NOT TRUE THEN 'unknown'
  WHEN device.reported_verdict <> 'compliant' THEN device.reported_verdict
  WHEN device.lease_expires_at > :now AND (device.labels @> ANY (CAST(:matches AS jsonb[])) OR ${STAGED}) THEN 'compliant'
  ELSE 'unknown' END`;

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

export function deviceConditions(
  filter: DeviceFilter,
  { now, policies, rollouts }: Circumstances,
): Condition[] {
  const { name, verdict, lock = [] } = filter;
  const silentAt = new Date(now.getTime() - SILENCE_MS);
  const conditions = fleetConditions(filter);
  if (name !== undefined) {
    conditions.push([
      'lower(device.hostname) = lower(:name) OR starts_with(CAST(device.id AS text), lower(:name))',
      { name },
    ]);
  }
  if (verdict) {
    const matches = storableMatches(policies).map((match) => JSON.stringify(match));
    const staged = JSON.stringify(
      rollouts.flatMap(({ id, policies: own }) => storableMatches(own).map((match) => ({ id, match }))),
    );
    conditions.push([
      `${VERDICT} = ANY (CAST(:verdict AS text[]))`,
      { verdict, silentAt, now, matches, staged },
    ]);
  }
  for (const [index, each] of lock.entries()) {
    const [lockName, state] = each.split('=');
    const shown = `CASE WHEN ${HEARD} THEN device.lock_states ->> CAST(:lock${index} AS text) ELSE 'unknown' END`;
    conditions.push([
      state ? `${shown} = :state${index}` : `${shown} NOT IN ('held', 'off')`,
      { silentAt, [`lock${index}`]: lockName, [`state${index}`]: state },
    ]);
  }
  return conditions;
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
