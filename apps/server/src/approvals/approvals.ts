import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Approval } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/index.js';
import { ApiProblem, Database, SettingRepository, type Identity } from '../platform/index.js';
import { ApprovalRepository, viewOf, type ApprovalRecord } from './approval.repository.js';
import { AwaitingApproval, type Assessment, type Change, type Submit } from './change.js';

const LIFETIME_MS = 7 * 86_400_000;

/** Says why the changes that this person asked for may no longer ship, or null if they may. */
type RequesterCheck = (name: string) => Promise<string | null>;

/**
 * The two-person rule. Submitting and deciding hold the fleet's lock, so nothing can move between the judgement
 * of a change and its commit, and no change can slip past while the rule is being turned on.
 */
@Injectable()
export class Approvals {
  private readonly changes = new Map<string, Change<unknown, unknown>>();
  private readonly requesterChecks: RequesterCheck[] = [];

  constructor(
    private readonly database: Database,
    private readonly approvals: ApprovalRepository,
    private readonly settings: SettingRepository,

    private readonly audit: AuditRepository,
  ) {}

  /**
   * Puts a kind of change under the rule, and returns the function that asks for one. `kind` is stored, so it can
   * never be renamed.
   */
  govern<Request, Result>(kind: string, change: Change<Request, Result>): Submit<Request, Result> {
    this.changes.set(kind, change);
    return (request, by) =>
      this.database.transaction(async () => {
        await this.database.lock('fleet');
        if (await this.settings.get('twoPersonRule')) {
          const assessment = await change.assess(request, by.name);
          if (assessment.concerns.length > 0)
            return new AwaitingApproval(await this.hold(kind, request, assessment, by));
        }
        return change.apply(request, by.name);
      });
  }

  /** Adds a check on the person who asked for a change. If it objects, their waiting changes become stale. */
  checkRequesters(check: RequesterCheck): void {
    this.requesterChecks.push(check);
  }

  /** The state as of now, with the reason if it has lapsed. The caller holds the fleet's lock. */
  async currentState(record: ApprovalRecord): Promise<Pick<ApprovalRecord, 'state' | 'comment'>> {
    if (record.state !== 'pending') return { state: record.state, comment: record.comment };
    if (record.expiresAt.getTime() <= Date.now())
      return { state: 'expired', comment: 'Nobody decided it in time.' };
    const comment = await this.whyStale(record);
    return { state: comment === null ? 'pending' : 'stale', comment };
  }

  async ship({ id, kind, requestedBy }: ApprovalRecord): Promise<void> {
    await this.changeOf(kind).apply((await this.approvals.submission(id)).request, requestedBy);
  }

  private async whyStale({ id, kind, requestedBy, assessment }: ApprovalRecord): Promise<string | null> {
    for (const check of this.requesterChecks) {
      const objection = await check(requestedBy);
      if (objection !== null) return objection;
    }
    const { request } = await this.approvals.submission(id);
    try {
      const { binding } = await this.changeOf(kind).assess(request, requestedBy);
      const same = isDeepStrictEqual(JSON.parse(JSON.stringify(binding)), (assessment as Assessment).binding);
      return same ? null : 'What it was judged against has changed since.';
    } catch (error) {
      if (error instanceof ApiProblem) return error.message;
      throw error;
    }
  }

  private changeOf(kind: string): Change<unknown, unknown> {
    const change = this.changes.get(kind);
    if (!change) throw new Error(`No change of the kind ${kind} is known.`);
    return change;
  }

  /**
   * Stores the change as pending. The same request again, as from a pipeline that is re-run, gets the approval
   * that already waits.
   */
  private async hold(kind: string, request: unknown, judged: Assessment, by: Identity): Promise<Approval> {
    const { sources, ...assessment } = judged;
    const { summary, binding } = assessment;
    const fingerprint = sha256Hex(JSON.stringify([kind, request, binding, by.holders]));
    const waiting = await this.approvals.pendingLike(fingerprint);
    if (waiting) return viewOf(waiting);
    const record = {
      id: randomUUID(),
      kind,
      fingerprint,
      assessment,
      state: 'pending' as const,
      requestedBy: by.name,
      barred: by.holders,
      requestedAt: new Date(),
      expiresAt: new Date(Date.now() + LIFETIME_MS),
      decidedBy: null,
      decidedAt: null,
      comment: null,
    };
    await this.approvals.add(record, { request, sources });
    const details = { kind, summary, binding };
    await this.audit.record({ actor: by.name, action: 'approval.requested', subject: record.id, details });
    return viewOf(record);
  }
}
