import type { RuntimeProof } from '@lockstep/trust';
import { Column, Entity, ForeignKey, PrimaryColumn } from 'typeorm';

/** A device's proofs, from the first report that gave them until its next row. */
@Entity('device_proofs')
export class DeviceProofRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'device_proofs_device' })
  deviceId!: string;
  /** That report's. */
  @PrimaryColumn('bigint') counter!: number;
  @Column('timestamptz', { name: 'reported_at' }) reportedAt!: Date;
  @Column('json') proofs!: RuntimeProof[];
}
