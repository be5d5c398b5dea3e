import { SILENCE_MS, type Labels } from '@lockstep/model';
import { PolicyIndex } from '@lockstep/policy';
import { Injectable } from '@nestjs/common';
import { assign, Assignments, overlaid } from '../revisions/assignments.js';
import { AudienceRepository } from '../revisions/audience.repository.js';
import {
  RolloutRepository,
  stagedPolicies,
  type MovedDevice,
  type RolloutRow,
} from '../revisions/rollout.repository.js';
import { healthOf, symptomsOf, type Health } from './health.js';
import { shareOf, type Cohort } from './next-step.js';

export interface RolloutProgress extends Cohort {
  moved: (MovedDevice & { health: Health })[];
  /** Each set of labels that the rollout gives another revision. */
  labelSets: Labels[];
}

/** The devices that go first: which they are, and how they fare. */
@Injectable()
export class Canaries {
  constructor(
    private readonly assignments: Assignments,
    private readonly audience: AudienceRepository,
    private readonly rollouts: RolloutRepository,
  ) {}

  async progress(rollout: RolloutRow, now: Date): Promise<RolloutProgress> {
    const active = await this.assignments.active();
    const before = new PolicyIndex(active.live);
    const after = new PolicyIndex(overlaid(active.live, stagedPolicies(rollout)));
    const changes = (labels: Labels): boolean =>
      after.choose(labels)?.digest !== before.choose(labels)?.digest;
    const groups = (await this.audience.countByLabels()).filter(({ labels }) => changes(labels));
    const members = (await this.rollouts.moved(rollout.id)).filter(({ labels }) => changes(labels));
    const movedBy = await this.assignments.moves(
      members.map(({ id }) => id),
      active,
    );
    const moved = members.map((device) => {
      const target = after.choose(device.labels);
      const { assigned } = assign(active, device.labels, movedBy.get(device.id));
      const health: Health =
        assigned?.digest === target?.digest
          ? healthOf(device, target, now)
          : { is: 'awaited', reason: `Another rollout gives it ${assigned?.name ?? 'no policy'}.` };
      return { ...device, health };
    });
    const total = groups.reduce((sum, { count }) => sum + count, 0);
    return { total, moved, labelSets: groups.map(({ labels }) => labels) };
  }

  /** Moves devices until the stage has its share, and says how many that took. */
  async fill(
    { id, stage, terms }: RolloutRow,
    { total, moved, labelSets }: RolloutProgress,
    now: Date,
  ): Promise<number> {
    const lacking = shareOf(total, terms.stages[stage - 1] ?? 100) - moved.length;
    if (lacking <= 0) return 0;
    const next = await this.rollouts.nextInLine(id, labelSets, new Date(now.getTime() - SILENCE_MS), lacking);
    await this.rollouts.move(
      next.map(({ id: deviceId, reported }) => ({
        rolloutId: id,
        deviceId,
        stage,
        movedAt: now,
        excused: symptomsOf(reported).map((symptom) => symptom.id),
      })),
    );
    return next.length;
  }

  /**
   * Stops the present symptoms of failing devices from counting against the rollout. Returns how many devices that
   * is.
   */
  async excuseFailing(rollout: RolloutRow, now: Date): Promise<number> {
    const failing = (await this.progress(rollout, now)).moved.filter(({ health }) => health.is === 'failing');
    for (const { id, reported, excused } of failing) {
      const all = new Set([...excused, ...symptomsOf(reported).map((symptom) => symptom.id)]);
      await this.rollouts.excuse(rollout.id, id, [...all]);
    }
    return failing.length;
  }
}
