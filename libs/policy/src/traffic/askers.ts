// Who asked for a host. People are counted by account name, as in every other list.
import type { HostRequest } from './host-rules.js';

/** One account on one device. The same object stands for it under every host. */
export interface Asker {
  device: { id: string; hostname: string };
  user: string;
  /** It went over its share, so what it sent is both partial and suspect. */
  cutShort: boolean;
}

export interface AskedHost extends HostRequest {
  askers: Asker[];
  /** How many requests they made. */
  count: number;
}

export interface Whom {
  people: number;
  devices: number;
  examples: { id: string; hostname: string; user: string }[];
}

const EXAMPLES = 5;

export function whoAsked(askers: readonly Asker[]): Whom {
  const [people, devices, examples] = [new Set<string>(), new Set<object>(), new Set<Asker>()];
  for (const asker of askers) {
    people.add(asker.user);
    devices.add(asker.device);
    if (examples.size < EXAMPLES) examples.add(asker);
  }
  return {
    people: people.size,
    devices: devices.size,
    examples: [...examples].map(({ device, user }) => ({ ...device, user })),
  };
}

export function onlyCutShort(askers: readonly Asker[]): boolean {
  return askers.every(({ cutShort }) => cutShort);
}

/** Most people first. A flood of names from one account cannot push another person's host off the list. */
export function byPeople<T extends Whom & { count: number; cutShort?: true | undefined }>(
  a: T,
  b: T,
): number {
  const flooded = Number(a.cutShort ?? false) - Number(b.cutShort ?? false);
  return flooded || b.people - a.people || b.devices - a.devices || b.count - a.count;
}
