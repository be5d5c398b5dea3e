import { policyStatusRoutes, type PolicyStatus, type Outline } from '@lockstep/protocol';
import type { UseQueryResult } from '@tanstack/react-query';
import { useRead } from '../api/use-read.js';

export function usePolicyStatuses(): UseQueryResult<PolicyStatus[]> {
  return useRead(policyStatusRoutes.list, {}, { every: 5000 });
}

/** The revision that stands for a policy: the one in force, or else the one that is nearest to it. */
export function leadOf({ current, staged, monitored }: PolicyStatus): Outline | null {
  return current ?? staged ?? monitored;
}

/** The order in which policies are tried for a device: by priority, then by number of labels, then by name. */
export function inOrder(entries: readonly PolicyStatus[]): (PolicyStatus & { lead: Outline })[] {
  const labels = ({ match }: Outline): number => Object.keys(match).length;
  return entries
    .flatMap((entry) => {
      const lead = leadOf(entry);
      return lead ? [{ ...entry, lead }] : [];
    })
    .toSorted(
      ({ lead: a }, { lead: b }) =>
        b.priority - a.priority || labels(b) - labels(a) || (a.name < b.name ? -1 : 1),
    );
}
