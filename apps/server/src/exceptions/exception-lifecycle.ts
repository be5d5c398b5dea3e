import type { JsonObject } from '@lockstep/model';
import { nextNumber } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../audit/index.js';
import type { DeviceRecord } from '../devices/index.js';
import { ApiProblem, Fleet, Log, reasonOf, Recurring } from '../platform/index.js';
import { Assignments, PolicyRepository, type RevisionRow } from '../policies/index.js';
import { ExceptionRepository, type ExceptionRow } from './exception.repository.js';

const SWEEP_MS = 15_000;
/** A request that waits keeps its thread from settling, so it cannot wait for ever. */
const PENDING_DAYS = 14;
const DAY_MS = 86_400_000;
const MISDATED = "It was approved while the server's clock was wrong. Ask for it again.";

/**
 * Every change of an exception's state, with its audit event. It also records expiries, though a device ends an
 * exception on time by itself.
 */
@Injectable()
export class ExceptionLifecycle {
  private readonly sweeps = new Recurring(async () => {
    await this.expire().catch((error: unknown) => {
      this.log.warn({ reason: reasonOf(error) }, 'cannot record expired exceptions; trying again later');
    });
    return SWEEP_MS;
  });

  constructor(
    private readonly fleet: Fleet,
    private readonly records: ExceptionRepository,
    private readonly assignments: Assignments,
    private readonly policies: PolicyRepository,
    private readonly audit: AuditRepository,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.sweeps.startAfter(SWEEP_MS);
  }

  onApplicationShutdown(): Promise<void> {
    return this.sweeps.stop();
  }

  async require(id: string): Promise<ExceptionRow> {
    const row = await this.records.find(id);
    if (!row) throw new ApiProblem('not-found', `No exception has the id ${id}.`);
    return row;
  }

  /** The revision that the device should have now. */
  async revisionFor(device: DeviceRecord): Promise<RevisionRow | null> {
    const assigned = (await this.assignments.among([device]))(device);
    return assigned && this.policies.revision(assigned.name, assigned.revision);
  }

  /** Inside a change of the fleet. It returns `row`, changed. */
  async change(
    row: ExceptionRow,
    change: Partial<ExceptionRow>,
    { step, actor, now }: { step: string; actor: string; now: Date },
  ): Promise<ExceptionRow> {
    await this.records.update(row.id, { ...change, changed: nextNumber(row.changed, now) });
    const after = Object.assign(row, change);
    await this.note(step, actor, after, { expiresAt: after.expiresAt, comment: change.comment ?? null });
    return after;
  }

  note(
    step: string,
    actor: string,
    { id, deviceId, user, kind, value, opens }: Partial<ExceptionRow> & { id: string },
    more: object,
  ): Promise<void> {
    const details = { device: deviceId ?? null, user, kind, value, opens, ...more };
    return this.audit.record({
      actor,
      action: `exception.${step}`,
      subject: id,
      details: details as JsonObject,
    });
  }

  async expire(): Promise<void> {
    const askedBefore = new Date(Date.now() - PENDING_DAYS * DAY_MS);
    // An approval that is dated in the future would outlast the policy's longest time by as much.
    const latest = new Date(Date.now() + DAY_MS);
    for (const due of await this.records.overdue(new Date(), askedBefore, latest)) {
      await this.fleet.change(due.deviceId, async (now) => {
        const row = await this.require(due.id);
        // Another replica, or a person, came first.
        if (row.changed !== due.changed) return;
        const change = {
          state: 'expired',
          endedAt: row.expiresAt ?? now,
          ...(row.state === 'pending' && { comment: `Nobody answered in ${PENDING_DAYS} days.` }),
          ...(row.approvedAt && row.approvedAt > latest && { comment: MISDATED }),
        } as const;
        await this.change(row, change, { step: 'expired', actor: SYSTEM, now });
      });
    }
  }
}
