import type { DeviceFilter } from '@lockstep/protocol';
import type { Finding, Labels, Survey } from '@lockstep/settings';
import type { Incident, Machine } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import type { SelectQueryBuilder } from 'typeorm';
import { Database } from '../database/database.js';
import { deviceConditions, narrow, type Circumstances } from './device-filter.js';
import { DeviceRow, type DeviceRecord, type SurveyedDevice } from './device.entity.js';

/** All that a device's lease depends on. */
export type DeviceStanding = Pick<DeviceRow, 'id' | 'labels' | 'revokedAt' | 'proofRequestedAt'>;

type NewDevice = Machine &
  Pick<
    DeviceRow,
    | 'id'
    | 'keyId'
    | 'publicKey'
    | 'credentialHash'
    | 'credentialCounter'
    | 'enrollmentId'
    | 'labels'
    | 'enrolledAt'
  >;

const STANDING =
  'SELECT id, labels, revoked_at AS "revokedAt", proof_requested_at AS "proofRequestedAt" FROM devices';

@Injectable()
export class DeviceRepository {
  constructor(private readonly database: Database) {}

  find(id: string): Promise<DeviceRecord | null> {
    return this.database.manager.findOneBy(DeviceRow, { id });
  }

  /** Holds the row until the transaction ends. */
  lock(where: { id: string } | { keyId: string }): Promise<DeviceRecord | null> {
    return this.database.manager.findOne(DeviceRow, { where, lock: { mode: 'pessimistic_write' } });
  }

  async evidence(id: string): Promise<{ findings: Finding[]; survey: Survey | null; incidents: Incident[] }> {
    const { findings, survey, incidents } = await this.database.manager.findOneOrFail(DeviceRow, {
      where: { id },
      select: { id: true, findings: true, survey: true, incidents: true },
    });
    return { findings: findings as Finding[], survey, incidents };
  }

  // Every poll runs this and `standings`, so both skip the query builder.
  async withCredential(hash: string): Promise<DeviceStanding | undefined> {
    const [device] = await this.database.manager.query<DeviceStanding[]>(
      `${STANDING} WHERE credential_hash = $1`,
      [hash],
    );
    return device;
  }

  standings(ids: string[]): Promise<DeviceStanding[]> {
    return this.database.manager.query(`${STANDING} WHERE id = ANY($1)`, [ids]);
  }

  after(
    position: number,
    take: number,
    filter: DeviceFilter,
    circumstances: Circumstances,
  ): Promise<DeviceRecord[]> {
    const query = this.page(position, take);
    narrow(query, deviceConditions(filter, circumstances));
    return query.getMany();
  }

  /** Every device that is not revoked, `size` at a time. */
  async *surveyed(size: number): AsyncGenerator<SurveyedDevice[]> {
    let position: number | undefined = 0;
    while (position !== undefined) {
      const batch: SurveyedDevice[] = await this.page(position, size)
        .addSelect('device.survey')
        .andWhere('device.revoked_at IS NULL')
        .getMany();
      yield batch;
      position = batch[size - 1]?.position;
    }
  }

  /** How many devices that are not revoked carry each set of labels. */
  countByLabels(): Promise<{ labels: Labels; count: number }[]> {
    return this.database.manager.query(
      'SELECT labels, count(*) FROM devices WHERE revoked_at IS NULL GROUP BY labels',
    );
  }

  async add(device: NewDevice): Promise<void> {
    await this.database.manager.insert(DeviceRow, { ...device, findings: [], incidents: [] });
  }

  async update(id: string, change: Partial<DeviceRow>): Promise<void> {
    await this.database.manager.update(DeviceRow, { id }, change);
  }

  private page(position: number, take: number): SelectQueryBuilder<DeviceRow> {
    return this.database.manager
      .createQueryBuilder(DeviceRow, 'device')
      .where('device.position > CAST(:position AS bigint)', { position })
      .orderBy('device.position')
      .limit(take);
  }
}
