import type { Labels, PolicyRef } from '@lockstep/model';
import { Injectable } from '@nestjs/common';
import { MonitorRepository } from './monitor.repository.js';
import { stagedPolicies } from './rollout.entity.js';
import { RolloutRepository } from './rollout.repository.js';
import { assign, refOf, type ActiveRevisions } from './assignment.js';
import { PolicyRepository } from './policy.repository.js';

interface Labelled {
  id: string;
  labels: Labels;
}

/** Reads what decides each device's revision. The live policies alone do not, while a rollout is open. */
@Injectable()
export class Assignments {
  constructor(
    private readonly policies: PolicyRepository,
    private readonly rollouts: RolloutRepository,
    private readonly monitors: MonitorRepository,
  ) {}

  async active(): Promise<ActiveRevisions> {
    // Rollouts first: one that completes between the two reads is then seen twice, and not missed.
    const rollouts = (await this.rollouts.open()).map((row) => ({
      id: row.id,
      policies: stagedPolicies(row),
    }));
    return { rollouts, live: await this.policies.live(), monitored: await this.monitors.all() };
  }

  /** For each of these devices, the open rollouts that have moved it. */
  async moves(ids: string[], { rollouts }: ActiveRevisions): Promise<Map<string, number[]>> {
    if (rollouts.length === 0) return new Map();
    return this.rollouts.movesOf(
      ids,
      rollouts.map(({ id }) => id),
    );
  }

  /** Gives the revision that any one of `devices` should have. */
  async among(
    devices: readonly Labelled[],
    known?: ActiveRevisions,
  ): Promise<(device: Labelled) => PolicyRef | null> {
    const active = known ?? (await this.active());
    const movedBy = await this.moves(
      devices.map(({ id }) => id),
      active,
    );
    return ({ id, labels }) => {
      const { assigned } = assign(active, labels, movedBy.get(id));
      return assigned && refOf(assigned);
    };
  }
}
