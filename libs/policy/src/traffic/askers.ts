// Who asked for a host. People are counted by account name, as in every other list.
import type { HostRequest } from './host-rules.js';

export interface AskedHost extends HostRequest {
  /** Numbers from `Askers.add`. */
  askers: number[];
  /** How many requests they made. */
  count: number;
}

export interface Demand {
  count: number;
  people: number;
  devices: number;
  /** Only accounts that went over their share asked. */
  cutShort?: true;
}

interface Device {
  id: string;
  hostname: string;
}

export type Example = Device & { user: string };

/** Long work yields after each small step, so that its caller can do something else in between. */
export type Steps<Result> = Generator<void, Result, void>;

const EXAMPLES = 5;

/** Numbers each account of each device. A fleet has a million pairs of an account and a host, too many for sets. */
export class Askers {
  /** These three are by asker. */
  private readonly personOf: number[] = [];
  private readonly deviceOf: number[] = [];
  private readonly suspect: boolean[] = [];
  private readonly people = new Map<string, number>();
  private readonly names: string[] = [];
  private readonly devices: Device[] = [];
  /** For each person and device, the last of the `countings` that met it. */
  private readonly personMet: number[] = [];
  private readonly deviceMet: number[] = [];
  private countings = 0;

  /**
   * Once for each account of a device, and one device's accounts in a row.
   * @param cutShort It went over its share, so what it sent is both partial and suspect.
   */
  add(device: Device, user: string, cutShort: boolean): number {
    if (this.devices.at(-1) !== device) {
      this.devices.push(device);
      this.deviceMet.push(0);
    }
    let person = this.people.get(user);
    if (person === undefined) {
      this.people.set(user, (person = this.names.push(user) - 1));
      this.personMet.push(0);
    }
    this.deviceOf.push(this.devices.length - 1);
    this.suspect.push(cutShort);
    return this.personOf.push(person) - 1;
  }

  /** For all of `hosts` together. With `soundOnly`, accounts that were cut short are no people and have no devices. */
  demand(hosts: readonly AskedHost[], soundOnly = false): Demand {
    const { personOf, deviceOf, suspect, personMet, deviceMet } = this;
    const counting = ++this.countings;
    const demand: Demand = { count: 0, people: 0, devices: 0 };
    let isSound = false;
    for (const { askers, count } of hosts) {
      demand.count += count;
      for (const asker of askers) {
        if (!suspect[asker]) isSound = true;
        else if (soundOnly) continue;
        const person = personOf[asker] as number;
        const device = deviceOf[asker] as number;
        if (personMet[person] !== counting) demand.people++;
        if (deviceMet[device] !== counting) demand.devices++;
        personMet[person] = deviceMet[device] = counting;
      }
    }
    if (!isSound) demand.cutShort = true;
    return demand;
  }

  onlyCutShort(hosts: readonly AskedHost[]): boolean {
    return hosts.every(({ askers }) => askers.every((asker) => this.suspect[asker]));
  }

  /** The one person who asked for them, apart from accounts that were cut short. Null for none or several. */
  onlyPerson(hosts: readonly AskedHost[]): string | null {
    let only: number | undefined;
    for (const { askers } of hosts) {
      for (const asker of askers) {
        if (this.suspect[asker]) continue;
        only ??= this.personOf[asker];
        if (only !== this.personOf[asker]) return null;
      }
    }
    return only === undefined ? null : (this.names[only] as string);
  }

  examples(hosts: readonly AskedHost[]): Example[] {
    const first = new Set<number>();
    for (const { askers } of hosts) askers.some((asker) => first.size === EXAMPLES || !first.add(asker));
    return Array.from(first, (asker) => {
      const { id, hostname } = this.devices[this.deviceOf[asker] as number] as Device;
      return { id, hostname, user: this.names[this.personOf[asker] as number] as string };
    });
  }

  /**
   * The `limit` items that most people asked for, in that order and then by `tie`. A flood of names from one account
   * cannot push another person's host off the list.
   */
  *commonest<T>(
    items: Iterable<T>,
    hostsOf: (item: T) => readonly AskedHost[],
    tie: (a: T, b: T) => number,
    limit: number,
  ): Steps<{ item: T; figures: Demand & { examples: Example[] } }[]> {
    type Ranked = { item: T; demand: Demand };
    const order = ({ item: a, demand: x }: Ranked, { item: b, demand: y }: Ranked): number =>
      Number(x.cutShort ?? false) - Number(y.cutShort ?? false) ||
      y.people - x.people ||
      y.devices - x.devices ||
      y.count - x.count ||
      tie(a, b);
    let kept: Ranked[] = [];
    let last: Ranked | undefined;
    for (const item of items) {
      const ranked = { item, demand: this.demand(hostsOf(item)) };
      if ((!last || order(ranked, last) < 0) && kept.push(ranked) === 2 * limit) {
        kept = kept.sort(order).slice(0, limit);
        last = kept.at(-1);
      }
      yield;
    }
    return kept
      .sort(order)
      .slice(0, limit)
      .map(({ item, demand }) => ({ item, figures: { ...demand, examples: this.examples(hostsOf(item)) } }));
  }
}
