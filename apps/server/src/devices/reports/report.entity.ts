import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';

@Entity('reports')
export class ReportRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'reports_device' })
  deviceId!: string;
  @PrimaryColumn('bigint') counter!: number;
  /** By the device's clock. */
  @Column('timestamptz', { name: 'made_at' }) madeAt!: Date;
  @Index('reports_received')
  @Column('timestamptz', { name: 'received_at' })
  receivedAt!: Date;
  /** The compact JWS, as received. */
  @Column('text') signed!: string;
}
