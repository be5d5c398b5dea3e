import type { Labels, Platform } from '@lockstep/settings';
import type { Incident, PublicKey, Report } from '@lockstep/trust';
import { Column, Entity, ForeignKey, Generated, PrimaryColumn, Unique } from 'typeorm';

/** What a device's verdict and listing need from its newest report. */
export type Reported = Pick<Report, 'lease' | 'policy' | 'installedHash' | 'refusal' | 'locks'>;

@Entity('devices')
@Unique('devices_position', ['position'])
@Unique('devices_key', ['keyId'])
@Unique('devices_credential', ['credentialHash'])
export class DeviceRow {
  @PrimaryColumn('uuid') id!: string;
  /** The order of enrolment, by which devices are paged. */
  @Column('integer') @Generated('increment') position!: number;
  @Column('text', { name: 'key_id' }) keyId!: string;
  @Column('json', { name: 'public_key' }) publicKey!: PublicKey;
  @Column('text', { name: 'credential_hash' }) credentialHash!: string;
  @Column('bigint', { name: 'credential_counter' }) credentialCounter!: number;
  @Column('uuid', { name: 'enrollment_id' })
  @ForeignKey('enrollments', { name: 'devices_enrollment' })
  enrollmentId!: string;
  @Column('jsonb') labels!: Labels;
  @Column('text') hostname!: string;
  @Column('text') platform!: Platform;
  @Column('text', { name: 'agent_version' }) agentVersion!: string;
  @Column('timestamptz', { name: 'enrolled_at' }) enrolledAt!: Date;
  @Column('timestamptz', { name: 'revoked_at', nullable: true }) revokedAt!: Date | null;
  @Column('bigint', { name: 'report_counter', nullable: true }) reportCounter!: number | null;
  /** When the newest report was made, but never later than it arrived. */
  @Column('timestamptz', { name: 'reported_at', nullable: true }) reportedAt!: Date | null;
  @Column('json', { nullable: true }) reported!: Reported | null;
  /** The newest report's. Read only on request, as is `incidents`. */
  @Column('json', { select: false }) findings!: object[];
  /** Newest first. */
  @Column('json', { select: false }) incidents!: Incident[];
}

/** A device without its findings and incidents. */
export type DeviceRecord = Omit<DeviceRow, 'findings' | 'incidents'>;
