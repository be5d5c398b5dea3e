import { Column, Entity, PrimaryColumn } from 'typeorm';

/** One row. It outlasts a longer setting, which brings nothing back. */
@Entity('retention')
export class RetentionRow {
  @PrimaryColumn('integer') id!: number;
  @Column('timestamptz', { name: 'pruned_before' }) prunedBefore!: Date;
}
