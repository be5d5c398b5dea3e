import type { Finding, Labels } from '@lockstep/settings';
import type { Incident } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { DeviceRow, type DeviceRecord } from './device.entity.js';

/** All that a device's lease depends on. */
export type DeviceStanding = Pick<DeviceRow, 'id' | 'labels' | 'revokedAt'>;

const STANDING = 'SELECT id, labels, revoked_at AS "revokedAt" FROM devices';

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

  async evidence(id: string): Promise<{ findings: Finding[]; incidents: Incident[] }> {
    const { findings, incidents } = await this.database.manager.findOneOrFail(DeviceRow, {
      where: { id },
      select: { id: true, findings: true, incidents: true },
    });
    return { findings: findings as Finding[], incidents };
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

  /** `name` is a whole hostname or the start of an id, in any case. */
  after(position: number, take: number, name: string | undefined): Promise<DeviceRecord[]> {
    const query = this.database.manager
      .createQueryBuilder(DeviceRow, 'device')
      .where('device.position > CAST(:position AS bigint)', { position });
    if (name !== undefined) {
      query.andWhere(
        '(lower(device.hostname) = lower(:name) OR starts_with(CAST(device.id AS text), lower(:name)))',
        { name },
      );
    }
    return query.orderBy('device.position').limit(take).getMany();
  }

  /** How many devices that are not revoked carry each set of labels. */
  countByLabels(): Promise<{ labels: Labels; count: number }[]> {
    return this.database.manager.query(
      'SELECT labels, count(*) FROM devices WHERE revoked_at IS NULL GROUP BY labels',
    );
  }

  async add(device: Omit<DeviceRecord, 'position' | 'revokedAt' | `report${string}`>): Promise<void> {
    await this.database.manager.insert(DeviceRow, { ...device, findings: [], incidents: [] });
  }

  async update(id: string, change: Partial<DeviceRow>): Promise<void> {
    await this.database.manager.update(DeviceRow, { id }, change);
  }
}
