import {
  APPROVAL_STATES,
  whyOwnChange,
  type Approval,
  type approvalRoutes,
  type Order,
} from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../audit/index.js';
import { ApiProblem, Database, Fleet, pageFrom, type Answer, type Identity } from '../platform/index.js';
import { ApprovalRepository, viewOf, type ApprovalRecord } from './approval.repository.js';
import { Approvals } from './approvals.js';

type Verdict = 'approved' | 'denied' | 'withdrawn';

/** Shows the changes that wait, and decides each of them once. */
@Injectable()
export class ApprovalDecisions {
  constructor(
    private readonly database: Database,
    private readonly fleet: Fleet,
    private readonly records: ApprovalRepository,
    private readonly approvals: Approvals,
    private readonly audit: AuditRepository,
  ) {}

  /** A page may be short: a stored `pending` is assessed again, and left out if it no longer has the wanted state. */
  async list(
    after: number,
    limit: number,
    order: Order,
    wanted?: Approval['state'],
  ): Answer<typeof approvalRoutes.list> {
    const found = await this.records.after(
      after,
      limit + 1,
      wanted ? [wanted, 'pending'] : APPROVAL_STATES,
      order,
    );
    const { rows, next } = pageFrom(found, limit, ({ position }) => position);
    const items = [];
    for (const row of rows) items.push(row.state === 'pending' ? await this.current(row.id) : viewOf(row));
    return { items: items.filter(({ state }) => !wanted || state === wanted), next };
  }

  /** Oldest first. */
  async pending(): Promise<Approval[]> {
    const judged = [];
    for (const { id } of await this.records.unexpired()) judged.push(await this.current(id));
    return judged.filter(({ state }) => state === 'pending');
  }

  async show(id: string): Answer<typeof approvalRoutes.show> {
    return { ...(await this.current(id)), sources: (await this.records.submission(id)).sources ?? [] };
  }

  async decide(id: string, verdict: Verdict, by: Identity, comment: string | null): Promise<Approval> {
    const closed = await this.database.transaction(async () => {
      await this.database.lock('fleet');
      const record = await this.require(id);
      if (record.state !== 'pending') throw notPending(viewOf(record));
      checkDecider(record, verdict, by);
      const currentState = await this.approvals.currentState(record);
      if (currentState.state !== 'pending') return this.close({ ...record, ...currentState }, SYSTEM);
      // Before the event, since the audit trail's lock is the last that a transaction takes.
      if (verdict === 'approved') await this.approvals.ship(record);
      return this.close({ ...record, state: verdict, comment }, by.name);
    });
    // Thrown outside the transaction, so that the stale or expired state stays recorded.
    if (closed.state !== verdict) throw notPending(closed);
    return closed;
  }

  private current(id: string): Promise<Approval> {
    return this.fleet.read(async () => {
      const record = await this.require(id);
      return viewOf({ ...record, ...(await this.approvals.currentState(record)) });
    });
  }

  private async close(record: ApprovalRecord, actor: string): Promise<Approval> {
    const { id, state, comment } = record;
    const decision = { state, comment, decidedBy: actor, decidedAt: new Date() };
    await this.records.update(id, decision);
    const approval = viewOf({ ...record, ...decision });
    const { kind, summary, requestedBy, binding } = approval;
    const details = { kind, summary, requestedBy, binding, comment };
    await this.audit.record({ actor, action: `approval.${state}`, subject: id, details });
    return approval;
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

function notPending({ state, decidedBy, comment }: Approval): ApiProblem {
  return state === 'stale' || state === 'expired'
    ? new ApiProblem(
        'stale-approval',
        `The change is ${state} and has not shipped. ${comment} Ask for it again.`,
      )
    : new ApiProblem('already-decided', `The change was already ${state} by ${decidedBy}.`);
}
