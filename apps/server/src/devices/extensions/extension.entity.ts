import type { ExtensionState, Scope } from '@lockstep/model';
import { Column, Entity, ForeignKey, Index, PrimaryColumn } from 'typeorm';

/** The extensions in each device's newest report. The index alone answers the count of the whole fleet. */
@Entity('extensions')
@Index('extensions_by_name', ['name', 'kind', 'state', 'permitted', 'account', 'deviceId', 'isFirst'])
export class ExtensionRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'extensions_device' })
  deviceId!: string;
  @PrimaryColumn('integer') number!: number;
  @Column({ type: 'text', collation: 'C' }) name!: string;
  @Column({ type: 'text', collation: 'C' }) kind!: string;
  @Column({ type: 'text', collation: 'C' }) state!: ExtensionState;
  @Column('boolean') permitted!: boolean;
  @Column({ type: 'text', collation: 'C' }) account!: string;
  /** True in one of a device's rows that share the four fields before `account`. Counting these counts devices. */
  @Column('boolean', { name: 'is_first' }) isFirst!: boolean;
  @Column('text', { nullable: true }) program!: string | null;
  @Column('text', { nullable: true }) plugin!: string | null;
  @Column('text') scope!: Scope;
  @Column('text') file!: string;
}
