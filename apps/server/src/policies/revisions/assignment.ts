// Which revision a device should have, as pure functions.
import { choosePolicy } from '@lockstep/policy';
import type { Labels, PolicyRef } from '@lockstep/model';
import type { LivePolicy } from './policy.entity.js';

/** Every revision that a lease may name. */
export interface ActiveRevisions {
  live: readonly LivePolicy[];
  /** The open ones. No two of them share a policy. */
  rollouts: readonly { id: number; policies: readonly LivePolicy[] }[];
  monitored: readonly LivePolicy[];
}

export interface Assignment {
  assigned: LivePolicy | null;
  monitored: LivePolicy | null;
}

export function refOf({ name, revision, digest }: PolicyRef): PolicyRef {
  return { name, revision, digest };
}

/** `policies`, with each of `newer` in the place of its namesake. */
export function overlaid(
  policies: readonly LivePolicy[],
  newer: readonly LivePolicy[],
): readonly LivePolicy[] {
  if (newer.length === 0) return policies;
  const names = new Set(newer.map(({ name }) => name));
  return [...policies.filter(({ name }) => !names.has(name)), ...newer];
}

/** `movedBy` names the rollouts that have reached the device. */
export function assign(active: ActiveRevisions, labels: Labels, movedBy: readonly number[] = []): Assignment {
  const staged = active.rollouts.flatMap(({ id, policies }) => (movedBy.includes(id) ? policies : []));
  const policies = overlaid(active.live, staged);
  const assigned = choosePolicy(policies, labels);
  if (active.monitored.length === 0) return { assigned, monitored: null };
  const would = choosePolicy(overlaid(policies, active.monitored), labels);
  const isMonitored = would && active.monitored.includes(would) && would.digest !== assigned?.digest;
  return { assigned, monitored: isMonitored ? would : null };
}

export function isSameRevision(a: PolicyRef | null, b: PolicyRef | null): boolean {
  return a?.name === b?.name && a?.revision === b?.revision && a?.digest === b?.digest;
}
