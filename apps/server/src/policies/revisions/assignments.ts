// Which revision each device should have: the rules as pure functions, and the service that reads their inputs.
import type { Labels, PolicyRef } from '@lockstep/model';
import { choosePolicy } from '@lockstep/policy';
import { Injectable } from '@nestjs/common';
import { MonitorRepository } from './monitor.repository.js';
import type { LivePolicy } from './policy.entity.js';
import { PolicyRepository } from './policy.repository.js';
import { RolloutRepository, stagedPolicies } from './rollout.repository.js';

/** Every revision that a lease may name: those in force, those in open rollouts, and those being monitored. */
export interface ActiveRevisions {
  readonly live: readonly LivePolicy[];
  /** The open ones. No two of them share a policy. */
  readonly rollouts: readonly { id: number; policies: readonly LivePolicy[] }[];
  readonly monitored: readonly LivePolicy[];
  /** The names of the policies in force whose deletion is being monitored. */
  readonly leaving: readonly string[];
}

export interface Assignment {
  readonly assigned: LivePolicy | null;
  readonly monitored: LivePolicy | null;
}

export function refOf({ name, revision, digest }: PolicyRef): PolicyRef {
  return { name, revision, digest };
}

/** `policies`, with each of `newer` replacing the one of the same name. */
export function overlaid(
  policies: readonly LivePolicy[],
  newer: readonly LivePolicy[],
): readonly LivePolicy[] {
  if (newer.length === 0) return policies;
  const names = new Set(newer.map(({ name }) => name));
  return [...policies.filter(({ name }) => !names.has(name)), ...newer];
}

/** What has been worked out for one `ActiveRevisions`. That never changes, so nothing here can go stale. */
interface WorkedOut {
  /** A number for each label that some policy matches on, by key and then by value. */
  matched: Map<string, Map<string, number>>;
  assignments: Map<string, Assignment>;
}

const workedOut = new WeakMap<ActiveRevisions, WorkedOut>();

/**
 * `movedBy` names the rollouts that have reached the device. Devices that differ only in labels which no policy
 * matches on, such as an asset number, share one answer.
 */
export function assign(active: ActiveRevisions, labels: Labels, movedBy: readonly number[] = []): Assignment {
  let known = workedOut.get(active);
  if (!known) workedOut.set(active, (known = { matched: matchedLabels(active), assignments: new Map() }));
  let key = movedBy.join();
  for (const [name, value] of Object.entries(labels)) {
    const number = known.matched.get(name)?.get(value);
    if (number !== undefined) key += ` ${number}`;
  }
  let assignment = known.assignments.get(key);
  if (!assignment) known.assignments.set(key, (assignment = workOut(active, labels, movedBy)));
  return assignment;
}

/** The keys of the labels that can bear on an assignment. */
export function matchedKeys(active: ActiveRevisions): string[] {
  return [...matchedLabels(active).keys()];
}

function matchedLabels({ live, rollouts, monitored }: ActiveRevisions): WorkedOut['matched'] {
  const matched: WorkedOut['matched'] = new Map();
  let count = 0;
  for (const { match } of [...live, ...monitored, ...rollouts.flatMap(({ policies }) => policies)]) {
    for (const [name, value] of Object.entries(match))
      matched.set(name, (matched.get(name) ?? new Map<string, number>()).set(value, count++));
  }
  return matched;
}

/** `assign` for one device alone. */
export function workOut(active: ActiveRevisions, labels: Labels, movedBy: readonly number[]): Assignment {
  const staged = active.rollouts.flatMap(({ id, policies }) => (movedBy.includes(id) ? policies : []));
  const policies = overlaid(active.live, staged);
  const assigned = choosePolicy(policies, labels);
  if (active.monitored.length + active.leaving.length === 0) return { assigned, monitored: null };
  const would = choosePolicy(staying(overlaid(policies, active.monitored), active), labels);
  // What takes a leaving policy's place may be in force already, for other devices.
  const isLeaving = assigned !== null && active.leaving.includes(assigned.name);
  const isMonitored =
    would && (isLeaving || active.monitored.includes(would)) && would.digest !== assigned?.digest;
  return { assigned, monitored: isMonitored ? would : null };
}

/** `policies`, without those whose deletion is being monitored. */
export function staying(
  policies: readonly LivePolicy[],
  { leaving }: ActiveRevisions,
): readonly LivePolicy[] {
  return policies.filter(({ name }) => !leaving.includes(name));
}

export function isSameRevision(a: PolicyRef | null, b: PolicyRef | null): boolean {
  return a?.name === b?.name && a?.revision === b?.revision && a?.digest === b?.digest;
}

interface Labelled {
  id: string;
  labels: Labels;
}

/** Reads what decides each device's revision. The live policies alone do not, while a rollout is open. */
@Injectable()
export class Assignments {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly rollouts: RolloutRepository,
    private readonly monitors: MonitorRepository,
  ) {}

  async active(): Promise<ActiveRevisions> {
    // Rollouts first: one that completes between the two reads is then seen twice, and not missed.
    const rollouts = (await this.rollouts.open()).map((row) => ({
      id: row.id,
      policies: stagedPolicies(row),
    }));
    const [live, monitors] = [await this.policies.live(), await this.monitors.all()];
    return {
      rollouts,
      live,
      monitored: monitors.filter(({ deletion }) => !deletion),
      leaving: monitors.filter(({ deletion }) => deletion).map(({ name }) => name),
    };
  }

  /** For each of these devices, the open rollouts that have moved it. */
  async moves(ids: string[], { rollouts }: ActiveRevisions): Promise<Map<string, number[]>> {
    if (rollouts.length === 0) return new Map();
    return this.rollouts.movesOf(
      ids,
      rollouts.map(({ id }) => id),
    );
  }

  /** Gives the revision that any one of `devices` should have. */
  async among(
    devices: readonly Labelled[],
    known?: ActiveRevisions,
  ): Promise<(device: Labelled) => PolicyRef | null> {
    const active = known ?? (await this.active());
    const movedBy = await this.moves(
      devices.map(({ id }) => id),
      active,
    );
    return ({ id, labels }) => {
      const { assigned } = assign(active, labels, movedBy.get(id));
      return assigned && refOf(assigned);
    };
  }
}
