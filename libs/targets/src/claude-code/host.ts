import type { Availability, Client, Platform } from '@lockstep/model';
import { compareVersions, OBSERVED_CLIENT, OLDEST_MODELLED_CLIENT, settingFor } from '@lockstep/settings';
import type { Managed } from './sources/managed.js';
import type { Origin } from './sources/source.js';

export type { Availability, Client };

/** The first version that reads `managed-settings.d`, where the policy is installed. */
const FIRST_WITH_DROP_INS = '2.1.83';

export function availabilityOn(
  platform: Platform,
  found: Availability = { state: 'available' },
): Availability {
  if (platform !== 'windows') return found;
  return { state: 'missing', reason: 'native Windows has no sandbox', fix: 'Run the client in WSL2.' };
}

/** With the fix. */
export function whyUntried({ reason }: Availability & { state: 'unknown' }): string {
  return `The sandbox may not start: ${reason}. To try it again, run: lockstep-agent doctor`;
}

/** The version bound that keeps this client from starting. One too old to know the bounds ignores them. */
export function stoppedBy({ values }: Managed, version: string | null): Origin | undefined {
  const since = settingFor('requiredMinimumVersion')?.since ?? OLDEST_MODELLED_CLIENT;
  if (version === null || (compareVersions(version, since) ?? -1) < 0) return undefined;
  const beyond = (key: string, side: number): Origin | undefined => {
    const bound = values.get(key);
    const gap = typeof bound?.value === 'string' ? compareVersions(version, bound.value) : null;
    return Math.sign(gap ?? 0) === side ? bound?.origin : undefined;
  };
  return beyond('requiredMinimumVersion', -1) ?? beyond('requiredMaximumVersion', 1);
}

/** The clients that would start, or have started already. Where none is installed, a current one stands in. */
export function runningClients(managed: Managed, clients: readonly Client[]): Client[] {
  const all = clients.length > 0 ? clients : [{ path: 'a current client', version: OBSERVED_CLIENT }];
  return all.filter(({ version, running }) => running || !stoppedBy(managed, version));
}

export function isModelled({ version }: Client): boolean {
  return version !== null && (compareVersions(version, OLDEST_MODELLED_CLIENT) ?? -1) >= 0;
}

/** With the fix. */
export function whyNotModelled({ path, version, running }: Client): string {
  if (version === null || compareVersions(version, version) === null) {
    const fix = running
      ? 'End its sessions, and start them again with a current client.'
      : 'Delete it, or put a link to a current client in its place.';
    return `The version of the client ${running ? 'that runs from' : 'at'} ${path} is not known. ${fix}`;
  }
  const effect =
    (compareVersions(version, FIRST_WITH_DROP_INS) ?? 0) < 0
      ? "it does not read the policy's file, so nothing makes it sandbox its commands"
      : `before ${OLDEST_MODELLED_CLIENT} managed settings followed other rules`;
  return running
    ? `The client that runs from ${path} is ${version}; ${effect}. End its sessions, and upgrade or delete it.`
    : `The client at ${path} is ${version}; ${effect}. Upgrade or delete it.`;
}
