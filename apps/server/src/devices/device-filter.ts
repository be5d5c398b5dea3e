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
}

const HEARD = 'device.revoked_at IS NULL AND device.reported_at > :silentAt';
const VERDICT = `CASE
  WHEN (${HEARD}) IS NOT TRUE THEN 'unknown'
  WHEN device.reported_verdict <> 'compliant' THEN device.reported_verdict
  WHEN device.lease_expires_at > :now AND device.labels @> ANY (CAST(:matches AS jsonb[])) THEN 'compliant'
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

export function deviceConditions(filter: DeviceFilter, { now, policies }: Circumstances): Condition[] {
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
    // `jsonb` would refuse such a match, and no device has such a label.
    const matches = policies
      .filter(({ match }) =>
        Object.entries(match)
          .flat()
          .every((text) => storable(text) === text),
      )
      .map(({ match }) => JSON.stringify(match));
    conditions.push([`${VERDICT} = ANY (CAST(:verdict AS text[]))`, { verdict, silentAt, now, matches }]);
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
