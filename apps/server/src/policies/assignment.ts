import { choosePolicy } from '@lockstep/policy';
import type { Labels, PolicyRef } from '@lockstep/settings';
import type { LivePolicy } from './policy.entity.js';

export function refOf({ name, revision, digest }: PolicyRef): PolicyRef {
  return { name, revision, digest };
}

/** The revision that a device with these labels should have. */
export function assignedTo(labels: Labels, policies: readonly LivePolicy[]): PolicyRef | null {
  const policy = choosePolicy(policies, labels);
  return policy && refOf(policy);
}
