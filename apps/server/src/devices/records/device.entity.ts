import type { Labels, Platform, Survey, Verdict } from '@lockstep/model';
import type { Fault } from '@lockstep/protocol';
import type {
  Incident,
  Machine,
  Marks,
  Part,
  PublicKey,
  Reported,
  ReportHead,
  StateNames,
} from '@lockstep/trust';
import { Column, Entity, ForeignKey, Generated, Index, PrimaryColumn, Unique, VirtualColumn } from 'typeorm';
import { storable } from '../../platform/index.js';

/** SQL for the `reported` of the row `alias`. */
function reportedOf(alias: string): string {
  return `SELECT state.reported FROM device_states state WHERE state.device_id = ${alias}.id`;
}

/** What a device's alerts have said. */
export interface AlertState {
  /** Those that were announced and are not known to be mended. */
  faults: Fault[];
  silent: boolean;
  /** Counts by the reports' own times, so that a queue which waited out an outage is not taken for flapping. */
  hour: { from: number; lapses: number; tamperings: number } | null;
}

/** Keep it narrow: every count of the fleet reads all of it. What is wide belongs in `DeviceStateRow`. */
@Entity('devices')
@Unique('devices_position', ['position'])
@Unique('devices_key', ['keyId'])
@Unique('devices_credential', ['credentialHash'])
@Index('devices_revoked', ['id'], { where: 'revoked_at IS NOT NULL' })
@Index('devices_behind', ['id'], { where: 'behind_since IS NOT NULL' })
@Index('devices_labels', ['labels'], { type: 'gin' })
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
  /** A retired device is revoked too. */
  @Column('timestamptz', { name: 'retired_at', nullable: true }) retiredAt!: Date | null;
  /** It syncs once, and counts in its token's pool and in none of the fleet's figures. */
  @Column('boolean', { default: false }) ephemeral!: boolean;
  /** Those of the machine that enrolled. */
  @Column('json', { nullable: true }) marks!: Marks | null;
  /** When a second machine was noticed on its key. It stays until the first report after the flag is cleared. */
  @Column('timestamptz', { name: 'cloned_at', nullable: true }) clonedAt!: Date | null;
  /** Set while it is flagged. */
  @Column('text', { name: 'clone_reason', nullable: true }) cloneReason!: string | null;
  @Column('timestamptz', { name: 'clone_cleared_at', nullable: true }) cloneClearedAt!: Date | null;
  /** When an administrator last asked it for a proof. */
  @Column('timestamptz', { name: 'proof_requested_at', nullable: true }) proofRequestedAt!: Date | null;
  /** The device's own word. */
  @Column('text', { nullable: true }) serial!: string | null;
  /** An administrator's, which wins. */
  @Column('text', { name: 'assigned_serial', nullable: true }) assignedSerial!: string | null;
  @Column('text', { nullable: true }) owner!: string | null;
  @Column('bigint', { name: 'report_counter', nullable: true }) reportCounter!: number | null;
  /** Where the history placed its newest report. It never goes back. */
  @Column('timestamptz', { name: 'reported_at', nullable: true }) reportedAt!: Date | null;
  @VirtualColumn('json', { query: reportedOf }) reported!: Reported | null;
  /** This and the next four repeat `reported` for filters and counts: see `state-columns.ts`. */
  @Column('text', { name: 'reported_verdict', nullable: true }) reportedVerdict!: Verdict | null;
  @Column('text', { name: 'lock_summary', nullable: true }) lockSummary!: string | null;
  @Column('text', { name: 'policy_name', nullable: true }) policyName!: string | null;
  @Column('text', { name: 'policy_digest', nullable: true }) policyDigest!: string | null;
  @Column('timestamptz', { name: 'lease_expires_at', nullable: true }) leaseExpiresAt!: Date | null;
  /** Since when it has been assigned a stricter policy than it reports. `Behind` keeps it. */
  @Column('timestamptz', { name: 'behind_since', nullable: true }) behindSince!: Date | null;
  /** Spares rewriting the findings when a report repeats them. */
  @Column('text', { name: 'findings_hash', nullable: true }) findingsHash!: string | null;
  /** Those of `reported.features` that this server knows, in its order and apart by spaces. Null until it reports. */
  @Column('text', { nullable: true }) features!: string | null;
  /** Spares rewriting its extensions when a report repeats them. Null while it has none. */
  @Column('text', { name: 'extensions_hash', nullable: true }) extensionsHash!: string | null;
  /** How many of its extensions have no row. Null when its newest report has no list of them. */
  @Column('integer', { name: 'extensions_omitted', nullable: true }) extensionsOmitted!: number | null;
  /** Null while no alert is open or recent. */
  @Column('json', { name: 'alert_state', nullable: true }) alertState!: AlertState | null;
  /** When it may again send as many reports at once as any device may: see `SERVER_ALLOWANCE`. */
  @Column('bigint', { name: 'allowance_full_ms', nullable: true }) allowanceFullMs!: number | null;
}

export type DeviceRecord = Pick<DeviceRow, keyof DeviceRow>;

/** The wide part of a device's newest report. It is apart from `devices`, all of which every count reads. */
@Entity('device_states')
export class DeviceStateRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'device_states_device', onDelete: 'CASCADE' })
  deviceId!: string;
  @Column('json') reported!: Reported;
  /** As the report gave them. */
  @Column('json') findings!: object[];
  @Column('json', { nullable: true }) survey!: Survey | null;
  /** Of all its reports, newest first. */
  @Column('json') incidents!: Incident[];
}

/** A serial number that is left out does not erase the one that the device gave before. */
export function storableMachine({ hostname, platform, agentVersion, serial }: Machine): Machine {
  return {
    hostname: storable(hostname),
    platform,
    agentVersion: storable(agentVersion),
    ...(serial !== undefined && { serial: storable(serial) }),
  };
}

/** A report without those wide parts whose state is the one that the device's row was made from. */
export type ArrivedReport = ReportHead &
  Part<'locks'> &
  Part<'proofs'> &
  Partial<Part<'findings'> & Part<'survey'>> & { states: StateNames };

/** A device's new reports, verified and oldest first. There is at least one. */
export interface Arrival {
  /** As it was before them. Its row is held. */
  device: DeviceRecord;
  /** With each lock's basis as the server shows it. */
  reports: ArrivedReport[];
  /** The same, as received. */
  signed: string[];
}
