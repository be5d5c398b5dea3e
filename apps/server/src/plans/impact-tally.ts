import type { Concern, Impact, Move, StoppedOverride } from '@lockstep/protocol';
import type { ConcernName, Forecast } from './forecast.js';

const EXAMPLES = 5;
const OVERRIDES_LISTED = 50;

interface Named {
  id: string;
  hostname: string;
}

type Stopping = Omit<StoppedOverride, 'people'> & { people: Set<string> };

const none = (): Concern => ({ devices: 0, examples: [] });

/** Adds up forecasts as counts with a few examples, so that a plan's size does not grow with the fleet. */
export class ImpactTally {
  private devices = 0;
  private reached = 0;
  private readonly assigned = new Map<string | null, number>();
  private readonly moves = new Map<string, Move>();
  private readonly concerns: Record<ConcernName, Concern> = {
    exempt: none(),
    refuseToStart: none(),
    unavailable: none(),
    shadowed: none(),
    needNewerAgent: none(),
    notKnown: none(),
  };
  private readonly overrides = new Map<string, Stopping>();
  private readonly losing = { devices: 0, people: new Set<string>() };

  /** For every device. */
  assign({ id, hostname }: Named, from: string | null, to: string | null): void {
    this.devices += 1;
    this.assigned.set(to, this.assignedTo(to) + 1);
    if (from === to) return;
    const key = JSON.stringify([from, to]);
    const move = this.moves.get(key) ?? { from, to, devices: 0, examples: [] };
    this.moves.set(key, move);
    move.devices += 1;
    keep(move.examples, { id, hostname });
  }

  /** For every device that gets other content. */
  add({ id, hostname }: Named, { concerns, stopped }: Forecast): void {
    this.reached += 1;
    for (const [name, concern] of Object.entries(this.concerns)) {
      const reason = concerns[name as ConcernName];
      if (reason === undefined) continue;
      concern.devices += 1;
      keep(concern.examples, { id, hostname, reason });
    }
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

  assignedTo(policy: string | null): number {
    return this.assigned.get(policy) ?? 0;
  }

  impact(): Impact {
    const commonest = [...this.overrides.values()]
      .map((entry) => ({ ...entry, people: entry.people.size }))
      .sort((a, b) => b.people - a.people || b.devices - a.devices)
      .slice(0, OVERRIDES_LISTED);
    return {
      devices: this.devices,
      reached: this.reached,
      moves: [...this.moves.values()].sort((a, b) => b.devices - a.devices),
      ...this.concerns,
      overrides: {
        total: this.overrides.size,
        devices: this.losing.devices,
        people: this.losing.people.size,
        commonest,
      },
    };
  }
}

function keep<T>(examples: T[], example: T): void {
  if (examples.length < EXAMPLES) examples.push(example);
}
