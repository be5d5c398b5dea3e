import type { Labels } from '@lockstep/model';
import { Check, Column, Entity, PrimaryColumn, Unique } from 'typeorm';

@Entity('enrollments')
@Unique('enrollments_hash', ['hash'])
@Check('enrollments_uses', 'used <= uses')
export class EnrollmentRow {
  @PrimaryColumn('uuid') id!: string;
  /** The token's SHA-256. The token itself is not kept. */
  @Column('text') hash!: string;
  @Column('jsonb') labels!: Labels;
  @Column('integer') uses!: number;
  @Column('integer') used!: number;
  @Column('boolean', { default: false }) ephemeral!: boolean;
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
  @Column('timestamptz', { name: 'expires_at' }) expiresAt!: Date;
  @Column('timestamptz', { name: 'revoked_at', nullable: true }) revokedAt!: Date | null;
}
