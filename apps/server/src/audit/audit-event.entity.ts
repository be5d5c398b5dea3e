import { Column, Entity, Index, PrimaryColumn } from 'typeorm';

/** Append-only: one trigger refuses any change, and another gives each new row its id, time and hashes. */
@Entity('audit_events')
@Index('audit_events_at', ['at', 'id'])
export class AuditEventRow {
  @PrimaryColumn('bigint') id!: number;
  @Column('timestamptz') at!: Date;
  @Column('text') actor!: string;
  @Column('text') action!: string;
  @Column('text') subject!: string;
  @Column('json') details!: object;
  @Column('text') previous!: string;
  @Column('text') hash!: string;
}
