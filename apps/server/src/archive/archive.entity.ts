import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';

/** A part of a device's reports that they name by hash. PostgreSQL compresses a large one. */
@Entity('report_states')
export class ReportStateRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'report_states_device' })
  deviceId!: string;
  @PrimaryColumn('text') hash!: string;
  @Column('text') state!: string;
}

/** Successive reports of one device. Each of its rows in `reports` has a higher counter than any in a pack. */
@Entity('report_packs')
export class ReportPackRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'report_packs_device' })
  deviceId!: string;
  @PrimaryColumn('bigint', { name: 'last_counter' }) lastCounter!: number;
  @Column('bigint', { name: 'first_counter' }) firstCounter!: number;
  /** The earliest time at which one of them was made or arrived. */
  @Column('bigint', { name: 'dated_ms' }) datedMs!: number;
  /** The latest time at which one of them arrived. */
  @Index('report_packs_received')
  @Column('bigint', { name: 'received_ms' })
  receivedMs!: number;
  @Column('integer') count!: number;
  @Column('bytea') dates!: Buffer;
  /** The states that they name. */
  @Column('text', { name: 'state_hashes', array: true }) stateHashes!: string[];
  @Column('bytea') packed!: Buffer;
}
