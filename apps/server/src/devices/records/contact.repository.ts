import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';
import { DeviceContactRow } from './device-contact.entity.js';

@Injectable()
export class ContactRepository {
  constructor(private readonly database: Database) {}

  async find(deviceId: string): Promise<Date | null> {
    return (await this.database.manager.findOneBy(DeviceContactRow, { deviceId }))?.seenAt ?? null;
  }

  /** In the order of ids, so that replicas cannot deadlock. A time never goes back. */
  async put(contacts: readonly [id: string, ms: number][]): Promise<void> {
    await this.database.manager.query(
      `INSERT INTO device_contacts AS own
       SELECT id, to_timestamp(ms / 1000) FROM unnest($1::uuid[], $2::float8[]) seen (id, ms)
       WHERE id IN (SELECT id FROM devices WHERE id = ANY ($1)) ORDER BY id
       ON CONFLICT (device_id) DO UPDATE SET seen_at = greatest(own.seen_at, excluded.seen_at)`,
      [contacts.map(([id]) => id), contacts.map(([, ms]) => ms)],
    );
  }
}
