import type { Survey } from '@lockstep/model';
import type { Incident, Reported } from '@lockstep/trust';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';

/** The wide part of a device's newest report. It is apart from `devices`, all of which every count reads. */
@Entity('device_states')
export class DeviceStateRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'device_states_device', onDelete: 'CASCADE' })
  deviceId!: string;
  @Column('json') reported!: Reported;
  /** As the report gave them. */
  @Column('json') findings!: object[];
  @Column('json', { nullable: true }) survey!: Survey | null;
  /** Of all its reports, newest first. */
  @Column('json') incidents!: Incident[];
}
