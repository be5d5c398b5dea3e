import type { Concern, Impact, Move } from '@lockstep/protocol';
import { ExtensionTally, keep, StoppedTally, type Named } from '../../policies/index.js';
import type { ConcernName, Forecast } from './forecast.js';

export const LISTED = 50;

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
    broken: none(),
    needNewerAgent: none(),
    notKnown: none(),
  };
  private readonly overrides = new StoppedTally();
  private readonly extensions = new ExtensionTally();
  private unlisted = 0;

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
  add({ id, hostname }: Named, { concerns, stopped, extensions, isUnlisted }: Forecast): void {
    this.reached += 1;
    for (const [name, concern] of Object.entries(this.concerns)) {
      const reason = concerns[name as ConcernName];
      if (reason === undefined) continue;
      concern.devices += 1;
      keep(concern.examples, { id, hostname, reason });
    }
    this.overrides.add({ id, hostname }, stopped);
    this.extensions.add({ id, hostname }, extensions);
    if (isUnlisted) this.unlisted += 1;
  }

  assignedTo(policy: string | null): number {
    return this.assigned.get(policy) ?? 0;
  }

  impact(): Omit<Impact, 'traffic'> {
    const { broken, ...concerns } = this.concerns;
    return {
      devices: this.devices,
      reached: this.reached,
      moves: [...this.moves.values()].sort((a, b) => b.devices - a.devices),
      ...concerns,
      ...(broken.devices > 0 && { broken }),
      overrides: this.overrides.commonest(LISTED),
      extensions: { ...this.extensions.commonest(LISTED), unlisted: this.unlisted },
    };
  }
}
