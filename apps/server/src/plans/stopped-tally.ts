import type { Impact, StoppedOverride } from '@lockstep/protocol';
import type { StoppedSetting } from '@lockstep/trust';

const EXAMPLES = 5;

export interface Named {
  id: string;
  hostname: string;
}

type Stopping = Omit<StoppedOverride, 'people'> & { people: Set<string> };

/** Counts the people and devices that would lose each setting. */
export class StoppedTally {
  private readonly overrides = new Map<string, Stopping>();
  private readonly losing = { devices: 0, people: new Set<string>() };

  /** Once for each device. */
  add({ id, hostname }: Named, stopped: readonly StoppedSetting[]): void {
    const here = new Set<Stopping>();
    for (const { user, file, key, value, reason } of stopped) {
      const identity = JSON.stringify([key, value]);
      const entry: Stopping = this.overrides.get(identity) ?? {
        key,
        value,
        reason,
        devices: 0,
        people: new Set(),
        examples: [],
      };
      this.overrides.set(identity, entry);
      here.add(entry);
      keep(entry.examples, { id, hostname, user, file });
      if (user !== null) for (const { people } of [entry, this.losing]) people.add(user);
    }
    for (const entry of here) entry.devices += 1;
    if (here.size > 0) this.losing.devices += 1;
  }

  commonest(take: number): Impact['overrides'] {
    const commonest = [...this.overrides.values()]
      .map((entry) => ({ ...entry, people: entry.people.size }))
      .sort((a, b) => b.people - a.people || b.devices - a.devices)
      .slice(0, take);
    const { devices, people } = this.losing;
    return { total: this.overrides.size, devices, people: people.size, commonest };
  }
}

export function keep<T>(examples: T[], example: T): void {
  if (examples.length < EXAMPLES) examples.push(example);
}
