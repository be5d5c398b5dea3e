import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises';
import type { JsonObject } from '@lockstep/model';
import type { Approval } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/index.js';
import { Database, precedence, SettingRepository, type Identity } from '../platform/index.js';
import { ApprovalRepository, type ApprovalRecord } from './approval.repository.js';
import { AwaitingApproval, LateReply, type Assessment, type Change, type Submit } from './change.js';
import { HeldChanges, type RequesterCheck } from './held-changes.js';
import { kindOf, kindsIn } from './kinds.js';

const LIFETIME_MS = 7 * 86_400_000;
/** The longest that a late reply gives way to the leases of the polls that its change woke. */
const LEASES_FIRST_MS = 25;

/** A change that is about to ship. It has an `id` if it waited. */
interface Shipping {
  id?: string;
  kind: string;
  request: unknown;
}

/**
 * The two-person rule. Submitting and deciding hold the fleet's lock, so nothing can move between the judgement
 * of a change and its commit, and no change can slip past while the rule is being turned on.
 */
@Injectable()
export class Approvals {
  constructor(
    private readonly database: Database,
    private readonly approvals: ApprovalRepository,
    private readonly settings: SettingRepository,
    private readonly held: HeldChanges,
    private readonly audit: AuditRepository,
  ) {}

  /**
   * Puts a kind of change under the rule, and returns the function that asks for one. `kind` is stored, so it can
   * never be renamed.
   */
  govern<Request, Result>(kind: string, change: Change<Request, Result>): Submit<Request, Result> {
    this.held.kinds.set(kind, change);
    return async (request, by) => {
      const outcome = await this.database.transaction(async () => {
        await this.database.lock('fleet');
        if (await this.settings.get('twoPersonRule')) {
          const assessment = await change.assess(request, by.name);
          if (assessment.concerns.length > 0)
            return new AwaitingApproval(await this.hold(kind, request, assessment, by));
        }
        return this.closingStale({ kind, request }, () => change.apply(request, by.name));
      });
      if (!(outcome instanceof LateReply)) return outcome;
      await Promise.race([precedence.leases.giveWay(), delay(LEASES_FIRST_MS)]);
      // The last lease is signed by now, and is written in this turn of the event loop.
      await nextTurn();
      return outcome.finish();
    };
  }

  /** Adds a check on the person who asked for a change. If it objects, their waiting changes become stale. */
  checkRequesters(check: RequesterCheck): void {
    this.held.requesterChecks.push(check);
  }

  /** Closes the waiting changes that this person may no longer make. The caller holds the fleet's lock. */
  async reviewChangesBy(name: string): Promise<void> {
    await this.held.reviewAll(await this.approvals.pending({ requestedBy: name }));
  }

  async ship({ id, kind, requestedBy }: ApprovalRecord): Promise<void> {
    const change = this.held.changeOf(kind);
    const submission = await this.approvals.submission(id);
    const { request } = submission;
    const outcome = await this.closingStale({ id, kind, request }, () => change.apply(request, requestedBy));
    const result: unknown = outcome instanceof LateReply ? await outcome.finish() : outcome;
    if (change.keepsResult) await this.approvals.keep(id, { ...submission, result: result as JsonObject });
  }

  /**
   * Stale is final even if nobody looks. So the other waiting changes are judged before a change, which may put back
   * what they were bound to, and after it, since what it moved may be put back by something that never waits.
   */
  private async closingStale<Result>(change: Shipping, apply: () => Promise<Result>): Promise<Result> {
    const others = (await this.exposedTo(change)).filter(({ id }) => id !== change.id);
    const reviewed = await this.held.reviewAll(others);
    const result = await apply();
    await this.held.reviewAll(reviewed);
    return result;
  }

  private exposedTo({ kind, request }: Shipping): Promise<ApprovalRecord[]> {
    const { scope } = kindOf(kind);
    return this.approvals.pending({
      kinds: scope ? kindsIn(scope) : [...kindsIn(undefined), ...kindsIn('device')],
      device: scope === 'device' ? (request as { id: string }).id : undefined,
    });
  }

  /**
   * Stores the change as pending. The same request again, as from a pipeline that is re-run, gets the approval
   * that already waits.
   */
  private async hold(kind: string, request: unknown, judged: Assessment, by: Identity): Promise<Approval> {
    const { summary, concerns, binding, sources } = judged;
    const identity = this.held.changeOf(kind).identity?.(request) ?? request;
    const fingerprint = sha256Hex(JSON.stringify([kind, identity, binding, by.holders]));
    const waiting = await this.approvals.pendingLike(fingerprint);
    if (waiting) return this.approvals.view(waiting);
    const record = {
      id: randomUUID(),
      kind,
      fingerprint,
      assessment: { summary, concerns, binding },
      checked: await this.held.checkedNow(kind, judged.inputs),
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
    return this.approvals.view(record);
  }
}
