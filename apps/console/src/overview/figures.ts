import type { FleetVerdict } from '@lockstep/protocol';

export const LIVE = { every: 10_000 };

export const VERDICT_MEANINGS: Record<FleetVerdict, string> = {
  compliant: 'Reported lately, and the locks that its policy asks for hold',
  'non-compliant': 'A lock does not hold, or a proof failed',
  exempt: 'The policy is not meant for its platform',
  unknown: 'Silent for two hours, revoked or in doubt',
};

/** The device list whose total is a figure of the overview. */
export function fleetPath(filter: Record<string, string> = {}): string {
  return `/devices?${new URLSearchParams({ ...filter, retired: 'false' })}`;
}

/** Rounded down, so that 100% means every device; and 0% means none. */
export function share(part: number, whole: number): string {
  if (part === 0) return '0%';
  const tenths = Math.floor((part * 1000) / whole);
  return tenths === 0 ? '<0.1%' : `${tenths / 10}%`;
}
