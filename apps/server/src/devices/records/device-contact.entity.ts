import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';

/** When a device last called. It is rewritten every minute, so it has a table to itself. */
@Entity('device_contacts')
export class DeviceContactRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'device_contacts_device', onDelete: 'CASCADE' })
  deviceId!: string;
  @Column('timestamptz', { name: 'seen_at' }) seenAt!: Date;
}
