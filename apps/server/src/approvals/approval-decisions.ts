import {
  APPROVAL_STATES,
  whyOwnChange,
  type Approval,
  type approvalRoutes,
  type Order,
} from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import {
  ApiProblem,
  Database,
  Fleet,
  Log,
  pageFrom,
  reasonOf,
  Recurring,
  type Answer,
  type Identity,
} from '../platform/index.js';
import { ApprovalRepository, type ApprovalRecord } from './approval.repository.js';
import { Approvals } from './approvals.js';
import { HeldChanges } from './held-changes.js';

type Verdict = 'approved' | 'denied' | 'withdrawn';

const SWEEP_MS = 60_000;

/** Shows the changes that wait, and decides each of them once. Each reading checks that a waiting change still holds. */
@Injectable()
export class ApprovalDecisions {
  /** So that the trail and the webhook hear of an expiry though nobody looks. */
  private readonly sweeps = new Recurring(async () => {
    await this.waiting().catch((error: unknown) => {
      this.log.warn({ reason: reasonOf(error) }, 'cannot close stale changes; trying again later');
    });
    return SWEEP_MS;
  });

  constructor(
    private readonly database: Database,
    private readonly fleet: Fleet,
    private readonly records: ApprovalRepository,
    private readonly approvals: Approvals,
    private readonly held: HeldChanges,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.sweeps.startAfter(SWEEP_MS);
  }

  onApplicationShutdown(): Promise<void> {
    return this.sweeps.stop();
  }

  /** It reads on past those that turn out to be in another state, so only the last page is short. */
  async list(
    after: number,
    limit: number,
    order: Order,
    wanted?: Approval['state'],
  ): Answer<typeof approvalRoutes.list> {
    const mayBecomeWanted = wanted === 'stale' || wanted === 'expired' ? (['pending'] as const) : [];
    const states = wanted ? [wanted, ...mayBecomeWanted] : APPROVAL_STATES;
    const found: ApprovalRecord[] = [];
    for (let position = after; found.length <= limit;) {
      const batch = await this.reviewed(() =>
        this.records.after(position, limit + 1 - found.length, states, order),
      );
      if (batch.length === 0) break;
      for (const record of batch) {
        if (!wanted || record.state === wanted) found.push(record);
        position = record.position;
      }
    }
    const { rows, next } = pageFrom(found, limit, ({ position }) => position);
    return { items: await this.views(rows), next };
  }

  /** How many wait, and the first `shown` of them. */
  async pending(shown: number): Promise<{ total: number; oldest: Approval[] }> {
    const waiting = await this.waiting();
    return { total: waiting.length, oldest: await this.views(waiting.slice(0, shown)) };
  }

  async show(id: string): Answer<typeof approvalRoutes.show> {
    const record = await this.fleet.read(async () => this.held.review(await this.require(id)));
    const approval = await this.records.view(record);
    const { sources = [], result } = await this.records.submission(id);
    return { ...approval, sources, result };
  }

  async decide(id: string, verdict: Verdict, by: Identity, comment: string | null): Promise<Approval> {
    const closed = await this.database.transaction(async () => {
      await this.database.lock('fleet');
      const stored = await this.require(id);
      if (stored.state !== 'pending') throw notPending(stored);
      checkDecider(stored, verdict, by);
      // What ships rests on no shortcut.
      const record = await this.held.review(verdict === 'approved' ? { ...stored, checked: null } : stored);
      if (record.state !== 'pending') return record;
      if (verdict === 'approved') await this.approvals.ship(record);
      return this.held.close(record, verdict, by.name, comment);
    });
    // Thrown outside the transaction, so that the stale or expired state stays recorded.
    if (closed.state !== verdict) throw notPending(closed);
    return this.records.view(closed);
  }

  private async waiting(): Promise<ApprovalRecord[]> {
    return (await this.reviewed(() => this.records.pending())).filter(({ state }) => state === 'pending');
  }

  private reviewed(read: () => Promise<ApprovalRecord[]>): Promise<ApprovalRecord[]> {
    return this.fleet.read(async () => this.held.reviewAll(await read()));
  }

  /** One at a time, since each reads a request that may be large. */
  private async views(records: readonly ApprovalRecord[]): Promise<Approval[]> {
    const views = [];
    for (const record of records) views.push(await this.records.view(record));
    return views;
  }

  private async require(id: string): Promise<ApprovalRecord> {
    const record = await this.records.find(id);
    if (!record) throw new ApiProblem('not-found', `No approval has the id ${id}.`);
    return record;
  }
}

function checkDecider({ requestedBy, barred }: ApprovalRecord, verdict: Verdict, by: Identity): void {
  if (verdict === 'withdrawn' && by.name !== requestedBy)
    throw new ApiProblem('forbidden', `Only ${requestedBy} can withdraw it. An approver can deny it.`);
  const own = verdict === 'approved' && whyOwnChange({ requestedBy, barred }, by);
  if (own) throw new ApiProblem('own-change', own);
}

function notPending({ state, decidedBy, comment }: ApprovalRecord): ApiProblem {
  return state === 'stale' || state === 'expired'
    ? new ApiProblem(
        'stale-approval',
        `The change is ${state} and has not shipped. ${comment} Ask for it again.`,
      )
    : new ApiProblem('already-decided', `The change was already ${state} by ${decidedBy}.`);
}
