import { Injectable } from '@nestjs/common';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';
import { Database, Log, reasonOf, Recurring } from '../../platform/index.js';

/** When a device last called. It is rewritten every minute, so it has a table to itself. */
@Entity('device_contacts')
export class DeviceContactRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'device_contacts_device', onDelete: 'CASCADE' })
  deviceId!: string;
  @Column('timestamptz', { name: 'seen_at' }) seenAt!: Date;
}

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

const WRITE_EVERY_MS = 15_000;
const BATCH_SIZE = 2000;

/** When each device last called. It is for people to see, and bears on no verdict: a call is no evidence. */
@Injectable()
export class Contacts {
  private readonly unwritten = new Map<string, number>();
  private readonly writes = new Recurring(() => this.write().then(() => WRITE_EVERY_MS));

  constructor(
    private readonly records: ContactRepository,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.writes.startAfter(WRITE_EVERY_MS);
  }

  async onApplicationShutdown(): Promise<void> {
    await this.writes.stop();
    await this.write();
  }

  note(device: string): void {
    this.unwritten.set(device, Date.now());
  }

  /** A call to another replica shows once that one has written it. */
  async last(device: string): Promise<Date | null> {
    const noted = this.unwritten.get(device) ?? 0;
    const ms = Math.max(noted, (await this.records.find(device))?.getTime() ?? 0);
    return ms > 0 ? new Date(ms) : null;
  }

  private async write(): Promise<void> {
    const due = [...this.unwritten];
    try {
      for (let batch; (batch = due.splice(0, BATCH_SIZE)).length > 0;) {
        await this.records.put(batch);
        for (const [id, ms] of batch) if (this.unwritten.get(id) === ms) this.unwritten.delete(id);
      }
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot store when devices last called; trying again later');
    }
  }
}
