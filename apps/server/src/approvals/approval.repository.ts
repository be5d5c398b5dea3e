import type { JsonObject } from '@lockstep/model';
import type { Approval, Order } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Column, Entity, Generated, In, Index, LessThan, MoreThan, PrimaryColumn, Unique } from 'typeorm';
import { Database } from '../platform/index.js';
import type { Assessment } from './change.js';
import { kindOf } from './kinds.js';
import { termsOf } from './terms.js';

@Entity('approvals')
@Index('approvals_pending', ['position'], { where: "state = 'pending'" })
@Unique('approvals_position', ['position'])
export class ApprovalRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('integer') @Generated('increment') position!: number;
  @Column('text') kind!: string;
  /** Read only on request: it may hold 16 MiB of policies. */
  @Column('json', { select: false }) request!: object;
  /** Equal for the same request by the same holders against the same state. */
  @Column('text') fingerprint!: string;
  /** An `Assessment` without its sources. */
  @Column('json') assessment!: object;
  /** A `Checked`, for the kinds that have snapshots. */
  @Column('json', { nullable: true }) checked!: object | null;
  /** A `pending` one may have gone stale or expired since it was last judged. Every other state is final. */
  @Column('text') state!: Approval['state'];
  @Column('text', { name: 'requested_by' }) requestedBy!: string;
  @Column('json') barred!: string[];
  @Column('timestamptz', { name: 'requested_at' }) requestedAt!: Date;
  @Column('timestamptz', { name: 'expires_at' }) expiresAt!: Date;
  @Column('text', { name: 'decided_by', nullable: true }) decidedBy!: string | null;
  @Column('timestamptz', { name: 'decided_at', nullable: true }) decidedAt!: Date | null;
  @Column('text', { nullable: true }) comment!: string | null;
}

export type ApprovalRecord = Omit<ApprovalRow, 'request'>;

/** The state in which a waiting change was last found sound. While `inputs` give this fingerprint, it still is. */
export interface Checked {
  inputs: JsonObject;
  fingerprint: string;
}

/** What is kept in the `request` column. */
export interface Submission extends Pick<Assessment, 'sources'> {
  request: unknown;
  /** What it returned when it shipped, for a change that `keepsResult`. */
  result?: JsonObject;
}

interface Narrowing {
  kinds?: string[] | undefined;
  requestedBy?: string;
  device?: string | undefined;
}

@Injectable()
export class ApprovalRepository {
  constructor(private readonly database: Database) {}

  find(id: string): Promise<ApprovalRecord | null> {
    return this.database.manager.findOneBy(ApprovalRow, { id });
  }

  pendingLike(fingerprint: string): Promise<ApprovalRecord | null> {
    const expiresAt = MoreThan(new Date());
    return this.database.manager.findOneBy(ApprovalRow, { fingerprint, state: 'pending', expiresAt });
  }

  /** Oldest first. */
  pending({ kinds, requestedBy, device }: Narrowing = {}): Promise<ApprovalRecord[]> {
    // The assessment is searched as text, since PostgreSQL cannot look inside JSON that holds a NUL, as a diff may.
    return this.database.manager.query(
      `SELECT id, position, kind, fingerprint, assessment, checked, state, requested_by AS "requestedBy", barred,
         requested_at AS "requestedAt", expires_at AS "expiresAt", decided_by AS "decidedBy", decided_at AS "decidedAt", comment
       FROM approvals
       WHERE state = 'pending' AND ($1::text[] IS NULL OR kind = ANY($1)) AND ($2::text IS NULL OR requested_by = $2)
         AND ($3::text IS NULL OR strpos(lower(assessment::text), lower($3)) > 0)
       ORDER BY position`,
      [kinds, requestedBy, device],
    );
  }

  async submission(id: string): Promise<Submission> {
    const select = { id: true, request: true };
    const row = await this.database.manager.findOneOrFail(ApprovalRow, { where: { id }, select });
    return row.request as Submission;
  }

  /** The position 0 is the start in either order. */
  after(
    position: number,
    take: number,
    states: readonly ApprovalRow['state'][],
    order: Order,
  ): Promise<ApprovalRecord[]> {
    const [beyond, direction] = order === 'newest' ? [LessThan, 'DESC' as const] : [MoreThan, 'ASC' as const];
    return this.database.manager.find(ApprovalRow, {
      where: {
        ...(position > 0 && { position: beyond(Math.min(position, 2 ** 31 - 1)) }),
        state: In(states),
      },
      order: { position: direction },
      take,
    });
  }

  async add(approval: Omit<ApprovalRecord, 'position'>, request: Submission): Promise<void> {
    await this.database.manager.insert(ApprovalRow, { ...approval, request });
  }

  async keep(id: string, submission: Submission): Promise<void> {
    await this.database.manager.update(ApprovalRow, { id }, { request: submission });
  }

  async noteChecked(id: string, checked: Checked): Promise<void> {
    await this.database.manager.update(ApprovalRow, { id, state: 'pending' }, { checked });
  }

  /** False if it was closed already. */
  async close(id: string, decision: Partial<ApprovalRecord>): Promise<boolean> {
    const { affected } = await this.database.manager.update(ApprovalRow, { id, state: 'pending' }, decision);
    return affected === 1;
  }

  async view(record: Omit<ApprovalRecord, 'position'>): Promise<Approval> {
    return viewOf(record, (await this.submission(record.id)).request);
  }
}

function viewOf(record: Omit<ApprovalRecord, 'position'>, request: unknown): Approval {
  const { id, kind, state, requestedBy, barred, decidedBy, comment } = record;
  const { summary, concerns, binding } = record.assessment as Assessment;
  return {
    id,
    kind,
    summary,
    terms: termsOf(kindOf(kind).wording, request, binding),
    state,
    requestedBy,
    barred,
    requestedAt: record.requestedAt.toISOString(),
    expiresAt: record.expiresAt.toISOString(),
    concerns,
    binding,
    decidedBy,
    decidedAt: record.decidedAt?.toISOString() ?? null,
    comment,
  };
}
