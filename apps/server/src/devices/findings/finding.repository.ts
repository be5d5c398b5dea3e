import type { Finding, Json, LockName, Scope } from '@lockstep/model';
import type { CommonFinding, FindingFilter, LeadingFinding } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Any, Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';
import { Database, storable } from '../../platform/index.js';
import { fleetConditions, narrow } from '../records/device-filter.js';
import { DeviceRow } from '../records/device.entity.js';

/** A device's current findings, to count across the fleet. An entry repeated in one person's projects has one row. */
@Entity('findings')
@Index('findings_common', ['commonId', 'deviceId'])
export class FindingRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'findings_device' })
  deviceId!: string;
  @PrimaryColumn('integer') number!: number;
  @Column('text', { nullable: true }) account!: string | null;
  @Column('text') file!: string;
  @Column('text') scope!: Scope;
  @Column('text') key!: string;
  /** As JSON. Null when the device withheld it. */
  @Column('text', { nullable: true }) value!: string | null;
  @Column('text') effect!: Finding['effect'];
  @Column('text', { nullable: true }) lock!: LockName | null;
  /** Shared by the rows with this key, value and effect. */
  @Column({ type: 'text', name: 'common_id', collation: 'C' }) commonId!: string;
  @Column('text') message!: string;
}

/** An entry in a user's or a project's file that takes effect. */
export type Override = Pick<Finding, 'user' | 'file' | 'scope' | 'key' | 'value'> & { deviceId: string };

type Stored<T> = Omit<T, 'value'> & Pick<FindingRow, 'value'>;

@Injectable()
export class FindingRepository {
  constructor(private readonly database: Database) {}

  async replace(byDevice: ReadonlyMap<string, readonly Finding[]>): Promise<void> {
    if (byDevice.size === 0) return;
    await this.database.manager.delete(FindingRow, { deviceId: Any([...byDevice.keys()]) });
    await this.database.insertAll(
      FindingRow,
      [...byDevice].flatMap(([id, findings]) => rowsOf(id, findings)),
    );
  }

  async commonest(filter: FindingFilter, skip: number, take: number): Promise<CommonFinding[]> {
    const query = this.database.manager
      .createQueryBuilder(FindingRow, 'finding')
      .innerJoin(DeviceRow, 'device', 'device.id = finding.device_id')
      .select('finding.common_id', 'id')
      .addSelect('finding.key', 'key')
      .addSelect('finding.value', 'value')
      .addSelect('finding.effect', 'effect')
      .addSelect('array_remove(array_agg(DISTINCT finding.lock), NULL)', 'locks')
      .addSelect('count(DISTINCT finding.device_id)', 'devices')
      .addSelect('count(DISTINCT finding.account)', 'people')
      .addSelect('min(finding.message)', 'message')
      .where('device.revoked_at IS NULL')
      .groupBy('finding.common_id, finding.key, finding.value, finding.effect')
      .orderBy({ devices: 'DESC', people: 'DESC', key: 'ASC', value: 'ASC', effect: 'ASC' });
    narrow(query, fleetConditions(filter));
    const { id, effect, lock } = filter;
    if (id) query.andWhere('finding.common_id = :id', { id });
    if (effect) query.andWhere('finding.effect = :effect', { effect });
    if (lock) query.andWhere('finding.lock = :lock', { lock });
    return (await query.offset(skip).limit(take).getRawMany<Stored<CommonFinding>>()).map(withValue);
  }

  /** The head of `commonest` for the whole fleet, without what the index `findings_common` cannot count. */
  async leading(take: number): Promise<LeadingFinding[]> {
    const rows = await this.database.manager.query<Stored<LeadingFinding>[]>(
      `SELECT id, devices, key, value, effect, message
       FROM (SELECT common_id AS id, count(*) AS devices
         FROM (SELECT DISTINCT common_id, device_id FROM findings) found
         WHERE device_id NOT IN (SELECT id FROM devices WHERE revoked_at IS NOT NULL)
         GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT $1) counted,
         LATERAL (SELECT * FROM findings WHERE common_id = id ORDER BY device_id LIMIT 1) example
       ORDER BY devices DESC, id`,
      [take],
    );
    return rows.map(withValue);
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

function rowsOf(deviceId: string, findings: readonly Finding[]): FindingRow[] {
  const rows = new Map<string, FindingRow>();
  for (const { user, file, scope, key, value, effect, lock, message, unread } of findings) {
    // Its effect is not known, and the fleet's list would give it as ignored. The device's own list has it.
    if (unread) continue;
    const identity = JSON.stringify([user, scope, key, value, effect, lock]);
    if (rows.has(identity)) continue;
    const stored = {
      key: storable(key),
      value: value === undefined ? null : JSON.stringify(value),
      effect,
    };
    rows.set(identity, {
      ...stored,
      commonId: commonIdOf(stored),
      deviceId,
      number: rows.size,
      account: user && storable(user),
      file: storable(file),
      scope,
      lock,
      message: storable(message),
    });
  }
  return [...rows.values()];
}

/** The value is JSON, which has no line break, so the parts cannot run together. */
function commonIdOf({ effect, value, key }: Pick<FindingRow, 'effect' | 'value' | 'key'>): string {
  return sha256Hex(`${effect} ${value ?? ''}\n${key}`).slice(0, 16);
}

function withValue<T extends Pick<FindingRow, 'value'>>({
  value,
  ...row
}: T): Omit<T, 'value'> & { value?: Json } {
  return value === null ? row : { ...row, value: JSON.parse(value) as Json };
}
