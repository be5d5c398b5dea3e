// The tables of activity. A `day` is a number from `dayOf`.
import type { ActivityKind, ActivityOutcome } from '@lockstep/model';
import { Column, Entity, ForeignKey, Index, PrimaryColumn, PrimaryGeneratedColumn, Unique } from 'typeorm';

/** What one line of the list is about. The large tables hold its number in the place of its text. */
@Entity('activity_subjects')
@Unique('activity_subjects_name', ['target', 'kind', 'outcome'])
export class SubjectRow {
  @PrimaryGeneratedColumn('increment', { type: 'bigint' }) id!: number;
  @Column({ type: 'text', collation: 'C' }) target!: string;
  @Column('text') kind!: ActivityKind;
  @Column('text') outcome!: ActivityOutcome;
  /** When any device first and last had it. */
  @Column('integer', { name: 'first_day' }) firstDay!: number;
  @Column('integer', { name: 'last_day' }) lastDay!: number;
  /** These two are the sums of all its totals, so no period has more. A list skips what cannot reach its page. */
  @Column('integer', { default: 0 }) devices!: number;
  @Column('integer', { default: 0 }) users!: number;
}

/** One account's day with one subject. The primary key's index also holds every column that is added up. */
@Entity('activity')
@Index('activity_accounts', ['subjectId', 'account', 'day'])
export class DailyRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'activity_device' })
  deviceId!: string;
  @PrimaryColumn('bigint', { name: 'subject_id' }) subjectId!: number;
  @Index('activity_days')
  @PrimaryColumn('integer')
  day!: number;
  @PrimaryColumn('text', { collation: 'C' }) account!: string;
  /** Empty for a command and for the client itself. */
  @PrimaryColumn('text', { collation: 'C' }) extension!: string;
  @Column('integer') count!: number;
  @Column('timestamptz', { name: 'first_at' }) firstAt!: Date;
  @Column('timestamptz', { name: 'last_at' }) lastAt!: Date;
  /** How many rows came before it in its account's day: see `DeviceDay`. */
  @Column('smallint') turn!: number;
  /** Its account went over its share that day. */
  @Column('boolean', { name: 'cut_short' }) cutShort!: boolean;
  /** Set anew at every change, and rises in the order of commits. An export resumes from it. */
  @Index('activity_changes')
  @Column('bigint')
  sequence!: number;
}

/**
 * The whole fleet's day with one subject. A device or an account is counted only on the last day on which it had the
 * subject. Every period runs until now, so the sum over its days counts each of them exactly once.
 */
@Entity('activity_totals')
export class TotalRow {
  @PrimaryColumn('bigint', { name: 'subject_id' }) subjectId!: number;
  @Index('activity_totals_days')
  @PrimaryColumn('integer')
  day!: number;
  @Column('bigint') count!: number;
  @Column('integer') devices!: number;
  @Column('integer') users!: number;
  @Column('timestamptz', { name: 'first_at' }) firstAt!: Date;
  @Column('timestamptz', { name: 'last_at' }) lastAt!: Date;
  /** The lowest of its rows'. */
  @Column('smallint') turn!: number;
  @Column('boolean', { name: 'cut_short' }) cutShort!: boolean;
}

/** The whole fleet's day, over all targets. */
@Entity('activity_trend')
export class TrendRow {
  @PrimaryColumn('integer') day!: number;
  @PrimaryColumn('text') kind!: ActivityKind;
  @PrimaryColumn('text') outcome!: ActivityOutcome;
  @Column('bigint') count!: number;
}

/** How much of its day's share an account has used. */
@Entity('activity_shares')
@Index('activity_shares_of_device', ['deviceId'])
@Index('activity_shares_exceeded', ['day'], { where: 'omitted > 0' })
export class ShareRow {
  @PrimaryColumn('integer') day!: number;
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'activity_shares_device' })
  deviceId!: string;
  /** Empty for the accounts, together, for which the device's day had no room. */
  @PrimaryColumn('text', { collation: 'C' }) account!: string;
  /** Its rows in `activity`. */
  @Column('integer') targets!: number;
  /** Its rows in `client_sessions`. */
  @Column('integer') sessions!: number;
  /** What the device or the server left out. */
  @Column('integer') omitted!: number;
}

/** Of each device's last batch. */
@Entity('activity_counters')
export class CounterRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'activity_counters_device' })
  deviceId!: string;
  @Column('bigint') counter!: number;
}

@Entity('activity_dismissals')
export class DismissalRow {
  @PrimaryColumn('text', { collation: 'C' }) target!: string;
}

/** The sessions that one account began in one day, with one client under one revision. */
@Entity('client_sessions')
export class ClientSessionRow {
  @PrimaryColumn('uuid', { name: 'device_id' })
  @ForeignKey('devices', { name: 'client_sessions_device' })
  deviceId!: string;
  @Index('client_sessions_days')
  @PrimaryColumn('integer')
  day!: number;
  @PrimaryColumn('text', { collation: 'C' }) account!: string;
  @PrimaryColumn('text') client!: string;
  /** Empty when it is not known. */
  @PrimaryColumn('text') version!: string;
  @PrimaryColumn('text') policy!: string;
  @PrimaryColumn('integer') revision!: number;
  @Column('integer') count!: number;
  @Column('timestamptz', { name: 'first_at' }) firstAt!: Date;
  @Column('timestamptz', { name: 'last_at' }) lastAt!: Date;
}
