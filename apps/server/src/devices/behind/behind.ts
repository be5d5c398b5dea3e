// Finds the devices that are behind: assigned a policy that asks for more than the one that they report.
//
// A publish writes no device's row, since most of a fleet installs it within seconds. A check runs soon afterwards,
// and marks only those that are left, in their rows and in their history at once. A label checks its one device at
// once. Every other way of moving devices is a fleet-wide change, so watching the version of those covers them all.
import { BEHIND_GRACE_MS, type PolicyContent, type PolicyRef } from '@lockstep/model';
import { diffPolicies } from '@lockstep/policy';
import type { Reported } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Database, Log, reasonOf, Recurring } from '../../platform/index.js';
import {
  assign,
  Assignments,
  matchedKeys,
  type ActiveRevisions,
  type Assignment,
} from '../../policies/index.js';
import { DeviceHistory } from '../history/device-history.js';
import type { DeviceRecord } from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { BehindRepository, type AlikeDevices } from './behind.repository.js';

/** How long devices get to take a change before any is marked, and how often the fleet's version is read. */
const DELIVERY_MS = 30_000;
const DEVICES_AT_ONCE = 500;
const COMPARISONS_KEPT = 10_000;

/** `marked` looks only at devices that are marked already, so it is cheap while a publish is on its way. */
type Scope = 'all' | 'marked';

/** A device, and the report to judge it by. */
export interface Holder {
  device: DeviceRecord;
  report: Pick<Reported, 'policy' | 'lease'>;
}

/** Since when a device is behind while it holds some content, or null if it is not. By `markKey`. */
export type Marks = Map<string, Date | null>;

export function markKey({ device, report }: Holder): string {
  return `${device.id} ${report.policy?.digest}`;
}

/**
 * Whether `held` leaves anything open that `assigned` shuts. A diff promises only that nothing opens, so it is taken
 * backwards, and a change whose direction cannot be told counts. What devices do not enforce is left out.
 */
export function asksMore(held: PolicyContent, assigned: PolicyContent): boolean {
  const { match, priority, tests, terms } = assigned;
  const { changes } = diffPolicies(assigned, { ...held, match, priority, tests, terms });
  return changes.some(({ direction }) => direction === 'widens');
}

@Injectable()
export class Behind {
  private readonly timer = new Recurring(() => this.tick());
  private readonly checks = new Map<Scope, { key: string; done: Promise<void> }>();
  private readonly comparisons = new Map<string, boolean>();
  private known: { version: number; active: ActiveRevisions } | undefined;
  private wasPutOff = false;

  constructor(
    private readonly database: Database,
    private readonly records: BehindRepository,
    private readonly devices: DeviceRepository,
    private readonly assignments: Assignments,
    private readonly history: DeviceHistory,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.timer.startAfter(0);
  }

  onApplicationShutdown(): Promise<void> {
    return this.timer.stop();
  }

  /**
   * Call it before showing devices' states, outside any transaction. Afterwards no mark is stale, and none is missing
   * whose grace is over. With `withinGrace`, none is missing at all. It costs one small query unless the fleet changed.
   */
  async catchUp({ withinGrace = false } = {}): Promise<void> {
    const version = await this.records.version();
    await this.check(withinGrace || Date.now() - version >= BEHIND_GRACE_MS ? 'all' : 'marked', version);
  }

  /** Since when each holder is behind, or null, by a report that arrived at `receivedAt`. */
  async judge(holders: readonly Holder[], receivedAt: Date): Promise<Marks> {
    return holders.length === 0 ? new Map() : this.marksOf(holders, await this.active(), receivedAt);
  }

  /** Brings these devices' marks up to date, after a change of the fleet at `changedAt`. */
  update(ids: string[], changedAt: Date): Promise<void> {
    return this.database.transaction(async () => {
      const holders = [...(await this.devices.lockAll(ids)).values()].flatMap((device) =>
        device.reported ? [{ device, report: device.reported }] : [],
      );
      // Not the copy in memory: this may run within a change of the fleet, which may yet be undone.
      const judged = await this.marksOf(holders, await this.assignments.active(), changedAt);
      const changed = holders.flatMap((holder) => {
        const { id, behindSince: before } = holder.device;
        const behindSince = judged.get(markKey(holder)) ?? null;
        return behindSince === before ? [] : [{ id, behindSince }];
      });
      if (changed.length === 0) return;
      await this.devices.updateAll(changed);
      await this.history.noteBehind(changed, changedAt);
    });
  }

  private async tick(): Promise<number> {
    try {
      const version = await this.records.version();
      // Once at most, so that a fleet which never stops changing is checked too.
      this.wasPutOff = !this.wasPutOff && Date.now() - version < DELIVERY_MS;
      if (!this.wasPutOff) await this.check('all', version);
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot check which devices are behind; trying again later');
    }
    return DELIVERY_MS;
  }

  /** Runs once for each version. A report that was being stored may escape an early check, so that one is repeated. */
  private check(scope: Scope, version: number): Promise<void> {
    const key = `${version} ${Date.now() - version < DELIVERY_MS}`;
    const last = this.checks.get(scope);
    if (last?.key === key) return last.done;
    const done = this.sweep(scope, new Date(Math.min(version, Date.now())));
    this.checks.set(scope, { key, done });
    done.catch(() => this.checks.delete(scope));
    return done;
  }

  private async sweep(scope: Scope, changedAt: Date): Promise<void> {
    const active = await this.active();
    const rollouts = active.rollouts.map(({ id }) => id);
    const stale: [AlikeDevices, string[]][] = [];
    for (const group of await this.records.groups(rollouts, matchedKeys(active), scope === 'marked')) {
      const { labels, movedBy, name, digest, isBehind, ids } = group;
      const held = name === null || digest === null ? null : { name, digest };
      if ((await this.compare(held, assign(active, labels, movedBy ?? []).assigned)) === isBehind) continue;
      while (ids.length > 0) stale.push([group, ids.splice(-DEVICES_AT_ONCE)]);
    }
    // Every replica checks at about the same time. In a random order they share the work, and do not repeat it.
    while (stale.length > 0) {
      for (const [group, ids] of stale.splice(Math.floor(Math.random() * stale.length), 1)) {
        const left = await this.records.stillIn(group, ids);
        if (left.length > 0) await this.update(left, changedAt);
      }
    }
  }

  /** A device that is behind keeps its mark, so no later change renews its grace. One with none is behind from `since`. */
  private async marksOf(holders: readonly Holder[], active: ActiveRevisions, since: Date): Promise<Marks> {
    const ids = holders.map(({ device }) => device.id);
    const movedBy = await this.assignments.moves(ids, active);
    const marks: Marks = new Map();
    // After a restore a whole fleet may hold one of these, so each is looked for once.
    const neverMade = new Set<string | undefined>();
    for (const holder of holders) {
      const { id, labels, ephemeral, enrolledAt, behindSince, reported } = holder.device;
      const { policy, lease } = holder.report;
      const { assigned } = assign(active, labels, movedBy.get(id));
      marks.set(markKey(holder), null);
      if (ephemeral || !assigned) continue;
      const lacks = neverMade.has(policy?.digest) ? undefined : await this.compare(policy, assigned);
      if (lacks === undefined) neverMade.add(policy?.digest);
      if (!(lacks ?? isOwed(lease, assigned))) continue;
      // No check has seen a device that never reported, so it may have been behind ever since the publish.
      const movedAt = reported ? since : assigned.publishedAt;
      marks.set(markKey(holder), behindSince ?? (movedAt > enrolledAt ? movedAt : enrolledAt));
    }
    return marks;
  }

  /** Whether `assigned` asks for more than `held`. Undefined when this database never made `held`. */
  private async compare(
    held: Omit<PolicyRef, 'revision'> | null,
    assigned: PolicyRef | null,
  ): Promise<boolean | undefined> {
    if (!assigned || held?.digest === assigned.digest) return false;
    if (!held) return true;
    const key = `${held.digest} ${assigned.digest}`;
    if (!this.comparisons.has(key)) {
      const old = await this.records.content(held);
      const next = old && (await this.records.content(assigned));
      if (!old || !next) return undefined;
      if (this.comparisons.size >= COMPARISONS_KEPT) this.comparisons.clear();
      this.comparisons.set(key, asksMore(old, next));
    }
    return this.comparisons.get(key);
  }

  /** The version is read first, so what is kept under it is never older than it. */
  private async active(): Promise<ActiveRevisions> {
    const version = await this.records.version();
    if (this.known?.version === version) return this.known.active;
    const active = await this.assignments.active();
    this.known = { version, active };
    return active;
  }
}

/**
 * For a device whose revision cannot be compared, as after a restore from a backup. The server leaves such a device
 * as it is until its policy is published again. It is behind from then on, or once it is assigned another policy.
 */
function isOwed(lease: Reported['lease'], assigned: NonNullable<Assignment['assigned']>): boolean {
  if (lease?.policy?.name !== assigned.name) return true;
  return lease.policy.digest === assigned.digest || assigned.publishedAt > new Date(lease.issuedAt);
}
