import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '@lockstep/model';
import { VERSION, type Approval } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../audit/index.js';
import { ApiProblem, Clock, type Database, type PersonAccess } from '../platform/index.js';
import { ApprovalRepository, type ApprovalRecord, type Checked } from './approval.repository.js';
import type { Assessment, Change, Snapshot } from './change.js';
import { kindOf } from './kinds.js';

/** Says why this person may no longer make a change that needs `access`, or null if they may. */
export type RequesterCheck = (name: string, access: PersonAccess) => Promise<string | null>;

const MOVED = 'What it was judged against has changed since.';

/** What has been read for one pass over waiting changes, during which nothing else changes. */
class Pass {
  private readonly known = new Map<unknown, Promise<unknown>>();

  once<T>(key: unknown, read: () => Promise<T>): Promise<T> {
    if (!this.known.has(key)) this.known.set(key, read());
    return this.known.get(key) as Promise<T>;
  }

  async snapshot({ snapshots }: Change<unknown, unknown>): Promise<Snapshot | undefined> {
    return snapshots && this.once(snapshots, () => snapshots.take());
  }
}

/** Judges a held change again, and closes it for good once it cannot ship. Callers hold the fleet's lock. */
@Injectable()
export class HeldChanges {
  readonly kinds = new Map<string, Change<unknown, unknown>>();
  readonly requesterChecks: RequesterCheck[] = [];

  constructor(
    private readonly records: ApprovalRepository,
    private readonly audit: AuditRepository,
    private readonly clock: Clock,
  ) {}

  changeOf(kind: string): Change<unknown, unknown> {
    const change = this.kinds.get(kind);
    if (!change) throw new Error(`No change of the kind ${kind} is known.`);
    return change;
  }

  /** Returns each as it then is, in the order given. */
  async reviewAll(records: readonly ApprovalRecord[]): Promise<ApprovalRecord[]> {
    const [pass, reviewed] = [new Pass(), new Map<ApprovalRecord, ApprovalRecord>()];
    // Readers share the lock and may write the same rows, so all go in one order and none can deadlock.
    for (const record of records.toSorted((a, b) => a.position - b.position))
      reviewed.set(record, await this.review(record, pass));
    return records.map((record) => reviewed.get(record) ?? record);
  }

  /**
   * The mark of an assessment that was made just now. It is stored, so no replica assesses the change again until one
   * of its inputs moves. Another version of the server might judge otherwise, so that counts as a move.
   */
  async checkedNow(kind: string, inputs: JsonObject | undefined, pass = new Pass()): Promise<Checked | null> {
    const snapshot = inputs && (await pass.snapshot(this.changeOf(kind)));
    if (!inputs || !snapshot) return null;
    return { inputs, fingerprint: sha256Hex(`${VERSION} ${snapshot.fingerprint(inputs)}`) };
  }

  /** Closes the change if it has expired or gone stale, and returns it as it then is. */
  async review(record: ApprovalRecord, pass = new Pass()): Promise<ApprovalRecord> {
    if (record.state !== 'pending') return record;
    const { earliest, latest } = this.clock.bounds();
    if (record.expiresAt <= earliest)
      return this.close(record, 'expired', SYSTEM, 'Nobody decided it in time.');
    // Not stored: it cannot ship now, and it waits again if the clock turns out to be wrong.
    if (record.expiresAt <= latest)
      return { ...record, state: 'expired', comment: "The server's clock has jumped, and is in doubt." };
    const why = await this.objection(record, pass);
    return why === null ? this.recheck(record, pass) : this.close(record, 'stale', SYSTEM, why);
  }

  async close(
    record: ApprovalRecord,
    state: Exclude<Approval['state'], 'pending'>,
    actor: string,
    comment: string | null,
  ): Promise<ApprovalRecord> {
    const { id, kind, requestedBy } = record;
    const decision = { state, comment, decidedBy: actor, decidedAt: new Date() };
    // Readers share the lock, so two can find the same change stale. Only the first records it.
    if (await this.records.close(id, decision)) {
      const { summary, binding } = record.assessment as Assessment;
      const details = { kind, summary, requestedBy, binding, comment };
      await this.audit.record({ actor, action: `approval.${state}`, subject: id, details });
    }
    return { ...record, ...decision };
  }

  private objection({ kind, requestedBy }: ApprovalRecord, pass: Pass): Promise<string | null> {
    const { access } = kindOf(kind).route;
    return pass.once(`${access} ${requestedBy}`, async () => {
      let found: string | null = null;
      for (const check of this.requesterChecks) found ??= await check(requestedBy, access);
      return found;
    });
  }

  /** Closes it as stale unless its binding still holds. */
  private async recheck(record: ApprovalRecord, pass: Pass): Promise<ApprovalRecord> {
    const { id, kind, requestedBy, assessment } = record;
    const stale = (why: string): Promise<ApprovalRecord> => this.close(record, 'stale', SYSTEM, why);
    const change = this.changeOf(kind);
    const [judged, last] = [(assessment as Assessment).binding, record.checked as Checked | null];
    if ((await pass.snapshot(change))?.outdates(judged)) return stale(MOVED);
    if (last && (await this.checkedNow(kind, last.inputs, pass))?.fingerprint === last.fingerprint)
      return record;

    const { request } = await this.records.submission(id);
    let again: Pick<Assessment, 'binding' | 'inputs'>;
    try {
      const binder = await pass.once(change, async () => change.binder?.());
      again = binder ? { binding: await binder.bind(request) } : await change.assess(request, requestedBy);
    } catch (error) {
      // A server that is busy has learnt nothing about the change.
      if (error instanceof ApiProblem && error.code !== 'unavailable') return stale(error.message);
      throw error;
    }
    // As it would be stored.
    const now = JSON.parse(JSON.stringify(again.binding)) as JsonObject;
    if (!(change.stillHolds?.(judged, now) ?? isDeepStrictEqual(now, judged))) return stale(MOVED);
    const checked = await this.checkedNow(kind, again.inputs, pass);
    if (checked) await this.records.noteChecked(id, checked);
    return { ...record, checked };
  }
}

/** Closes every waiting change as stale, for a command that runs without the server. The caller holds the fleet's lock. */
export async function closeWaiting(database: Database, comment: string): Promise<void> {
  const records = new ApprovalRepository(database);
  const held = new HeldChanges(records, new AuditRepository(database), new Clock());
  for (const record of await records.pending()) await held.close(record, 'stale', SYSTEM, comment);
}
