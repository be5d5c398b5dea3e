import type { Labels, PolicyRef } from '@lockstep/model';
import { PolicyIndex } from '@lockstep/policy';
import type { Delivery, Straggler } from '@lockstep/protocol';
import type { Reported } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { decodeJwt } from 'jose';
import { ReportArchive } from '../../archive/index.js';
import {
  assign,
  Assignments,
  isSameRevision,
  overlaid,
  staying,
  type ActiveRevisions,
} from '../revisions/assignments.js';
import { AudienceRepository, type ActiveDevice } from '../revisions/audience.repository.js';
import type { LivePolicy } from '../revisions/policy.entity.js';
import { featuresLacking, RequiredFeatures } from '../revisions/required-features.js';
import { STRAGGLERS_LISTED } from './rollout-view.js';

/** How far revisions have got, by the devices' own reports. */
@Injectable()
export class Deliveries {
  constructor(
    private readonly assignments: Assignments,
    private readonly audience: AudienceRepository,
    private readonly archive: ReportArchive,
    private readonly features: RequiredFeatures,
  ) {}

  async of(revisions: PolicyRef[], timed: boolean, monitored = false): Promise<Delivery> {
    const active = await this.assignments.active();
    const offered = [
      ...active.live,
      ...active.rollouts.flatMap(({ policies }) => policies),
      ...active.monitored,
    ];
    const [wanted, known] = [new Set(revisions.map(keyOf)), new Set(offered.map(keyOf))];
    const asked = offered.filter((policy) => wanted.has(keyOf(policy)));
    const eventual = new PolicyIndex(overlaid(monitored ? staying(active.live, active) : active.live, asked));
    const arrived = new Map(asked.map((policy) => [policy, [] as string[]]));
    const targetOf = (labels: Labels): LivePolicy | undefined => {
      const chosen = eventual.choose(labels);
      return chosen && arrived.has(chosen) ? chosen : undefined;
    };
    const labelSets = (await this.audience.countByLabels()).map(({ labels }) => labels).filter(targetOf);

    const required = new Map<LivePolicy, string[]>();
    for (const policy of asked) required.set(policy, await this.features.of(policy));

    const behind: Straggler[] = [];
    let [devices, needNewerAgent] = [0, 0];
    for await (const batch of this.audience.labelled(labelSets)) {
      devices += batch.length;
      const movedBy = await this.assignments.moves(
        batch.map(({ id }) => id),
        active,
      );
      for (const device of batch) {
        const { id, hostname, labels, reported } = device;
        const target = targetOf(labels) as LivePolicy;
        const lacking = featuresLacking(reported, required.get(target) ?? []);
        if (lacking.length > 0) needNewerAgent += 1;
        // An agent that lacks a feature accepts a lease that names a revision to monitor, but refuses the revision
        // itself.
        if (lacking.length === 0 && reported && holds(reported, target)) arrived.get(target)?.push(id);
        else if (behind.length < STRAGGLERS_LISTED) {
          const reason =
            lacking.length > 0
              ? `Its agent lacks ${lacking.join(', ')}. It keeps its policy until the agent is upgraded.`
              : whyBehind(device, target, active, movedBy.get(id));
          behind.push({ id, hostname, reason });
        }
      }
    }

    const took: number[][] = [];
    if (timed) for (const [policy, ids] of arrived) took.push(await this.timesOf(policy, ids));
    return {
      devices,
      arrived: [...arrived.values()].flat().length,
      needNewerAgent,
      behind,
      withdrawn: revisions.filter((each) => !known.has(keyOf(each))),
      seconds: spreadOf(took.flat()),
    };
  }

  /** Reads each device's reports in turn, as far as the first that shows the revision. */
  private async timesOf(policy: PolicyRef, ids: string[]): Promise<number[]> {
    const offered = await this.audience.offered(policy, ids);
    const times: number[] = [];
    // It was verified when it arrived.
    const shows = (signed: string): boolean => holds(decodeJwt<Reported>(signed), policy);
    for await (const [{ sinceMs }, { receivedMs }] of this.archive.find(offered, shows))
      times.push((receivedMs - sinceMs) / 1000);
    return times;
  }
}

function keyOf({ name, revision, digest }: PolicyRef): string {
  return `${digest} ${revision} ${name}`;
}

function holds({ policy, lease }: Reported, target: PolicyRef): boolean {
  return isSameRevision(policy, target) || isSameRevision(lease?.monitor ?? null, target);
}

function whyBehind(
  device: ActiveDevice,
  target: PolicyRef,
  active: ActiveRevisions,
  movedBy?: number[],
): string {
  const { assigned, monitored } = assign(active, device.labels, movedBy);
  if (!isSameRevision(assigned, target) && !isSameRevision(monitored, target))
    return 'A rollout holds it at another revision.';
  if (device.reported?.refusal) return `It did not take the offer: ${device.reported.refusal.message}`;
  return device.reportedAt
    ? `Its last report is from ${device.reportedAt.toISOString()}.`
    : 'It has never reported.';
}

/** By nearest rank, so each figure is a time that some device took. */
export function spreadOf(times: number[]): Delivery['seconds'] {
  const sorted = times.toSorted((a, b) => a - b);
  const [median, p99] = [50, 99].map((percent) => sorted[Math.ceil((sorted.length * percent) / 100) - 1]);
  return median === undefined || p99 === undefined ? null : { median, p99 };
}
