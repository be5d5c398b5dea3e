import type { CommonFinding, FindingFilter } from '@lockstep/protocol';
import type { Finding, Json } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { fleetConditions, narrow } from '../devices/device-filter.js';
import { DeviceRow } from '../devices/device.entity.js';
import { storable } from '../http/request-parts.js';
import { FindingRow } from './finding.entity.js';

/** An entry in a user's or a project's file that takes effect. */
export type Override = Pick<Finding, 'user' | 'file' | 'scope' | 'key' | 'value'> & { deviceId: string };

type Stored<T> = Omit<T, 'value'> & Pick<FindingRow, 'value'>;

@Injectable()
export class FindingRepository {
  constructor(private readonly database: Database) {}

  async replace(deviceId: string, findings: readonly Finding[]): Promise<void> {
    const rows = new Map<string, FindingRow>();
    for (const { user, file, scope, key, value, effect, lock, message } of findings) {
      const identity = JSON.stringify([user, scope, key, value, effect, lock]);
      if (rows.has(identity)) continue;
      rows.set(identity, {
        deviceId,
        number: rows.size,
        account: user && storable(user),
        file: storable(file),
        scope,
        key: storable(key),
        value: value === undefined ? null : JSON.stringify(value),
        effect,
        lock,
        message: storable(message),
      });
    }
    await this.database.manager.delete(FindingRow, { deviceId });
    await this.database.insertAll<FindingRow>(
      'findings',
      {
        deviceId: ['device_id', 'uuid'],
        number: ['number', 'integer'],
        account: ['account', 'text'],
        file: ['file', 'text'],
        scope: ['scope', 'text'],
        key: ['key', 'text'],
        value: ['value', 'text'],
        effect: ['effect', 'text'],
        lock: ['lock', 'text'],
        message: ['message', 'text'],
      },
      [...rows.values()],
    );
  }

  async commonest(filter: FindingFilter, skip: number, take: number): Promise<CommonFinding[]> {
    const query = this.database.manager
      .createQueryBuilder(FindingRow, 'finding')
      .innerJoin(DeviceRow, 'device', 'device.id = finding.device_id')
      .select('finding.key', 'key')
      .addSelect('finding.value', 'value')
      .addSelect('finding.effect', 'effect')
      .addSelect('array_remove(array_agg(DISTINCT finding.lock), NULL)', 'locks')
      .addSelect('count(DISTINCT finding.device_id)', 'devices')
      .addSelect('count(DISTINCT finding.account)', 'people')
      .addSelect('min(finding.message)', 'message')
      .where('device.revoked_at IS NULL')
      .groupBy('finding.key, finding.value, finding.effect')
      .orderBy({ devices: 'DESC', people: 'DESC', key: 'ASC', value: 'ASC', effect: 'ASC' });
    narrow(query, fleetConditions(filter));
    const { effect, lock } = filter;
    if (effect) query.andWhere('finding.effect = :effect', { effect });
    if (lock) query.andWhere('finding.lock = :lock', { lock });
    return (await query.offset(skip).limit(take).getRawMany<Stored<CommonFinding>>()).map(withValue);
  }

  async overridesOn(deviceIds: string[]): Promise<Override[]> {
    const rows = await this.database.manager.query<Stored<Override>[]>(
      `SELECT device_id AS "deviceId", account AS "user", file, scope, key, value FROM findings
       WHERE device_id = ANY($1) AND effect = 'widens' AND scope <> 'managed' AND key <> ''
       ORDER BY device_id, number`,
      [deviceIds],
    );
    return rows.map(withValue);
  }
}

function withValue<T extends Pick<FindingRow, 'value'>>({
  value,
  ...row
}: T): Omit<T, 'value'> & { value?: Json } {
  return value === null ? row : { ...row, value: JSON.parse(value) as Json };
}
