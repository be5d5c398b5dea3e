import type { Labels } from '@lockstep/model';
import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A revision that devices compare their users' settings with, and do not install. */
@Entity('monitors')
export class MonitorRow {
  @PrimaryColumn('text') name!: string;
  @Column('integer') revision!: number;
  @Column('text') digest!: string;
  @Column('text', { nullable: true }) extends!: string | null;
  @Column('json') match!: Labels;
  @Column('bigint') priority!: number;
  @Column('text') author!: string;
  @Column('timestamptz', { name: 'published_at' }) publishedAt!: Date;
}
