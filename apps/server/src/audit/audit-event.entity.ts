import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

/** Append-only: a trigger refuses any change. */
@Entity('audit_events')
export class AuditEventRow {
  @PrimaryGeneratedColumn({ type: 'bigint' }) id!: number;
  @Column('timestamptz') at!: Date;
  @Column('text') actor!: string;
  @Column('text') action!: string;
  @Column('text') subject!: string;
  @Column('json') details!: object;
}
