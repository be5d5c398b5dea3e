import { OPTIONAL_TARGETS, type Labels, type PolicyRef } from '@lockstep/model';
import type { Monitor, MonitorResult } from '@lockstep/protocol';
import type { StoppedSetting } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { assign, Assignments, isSameRevision, refOf } from '../revisions/assignments.js';
import { AudienceRepository } from '../revisions/audience.repository.js';
import { MonitorRepository, type MonitorRow } from '../revisions/monitor.repository.js';
import { featuresLacking, RequiredFeatures } from '../revisions/required-features.js';
import { ExtensionTally, HOME, inSampleHome, StoppedTally } from './affected-tally.js';
import { notMonitored } from './monitors.js';

/** Signed reports are read this many at a time, since each may be large. */
const REPORTS_AT_ONCE = 100;

/** Adds up what devices say of a monitored revision, from their newest signed reports. */
@Injectable()
export class MonitorResults {
  constructor(
    private readonly monitors: MonitorRepository,
    private readonly assignments: Assignments,
    private readonly audience: AudienceRepository,
    private readonly features: RequiredFeatures,
  ) {}

  async list(): Promise<Monitor[]> {
    return (await this.monitors.all()).map(viewOf);
  }

  /** `targetOf` gives what a device compares with, if this monitor is the cause. After a deletion, that depends on its labels. */
  async find(name: string): Promise<{ monitor: MonitorRow; targetOf: (labels: Labels) => PolicyRef | null }> {
    const monitor = (await this.monitors.all()).find((each) => each.name === name);
    if (!monitor) throw notMonitored(name);
    const active = await this.assignments.active();
    const targetOf = (labels: Labels): PolicyRef | null => {
      const { assigned, monitored } = assign(active, labels);
      return isSameRevision(monitor.deletion ? assigned : monitored, monitor) ? monitored : null;
    };
    return { monitor, targetOf };
  }

  async of(name: string, limit: number): Promise<MonitorResult> {
    const { monitor, targetOf } = await this.find(name);
    const labelSets = (await this.audience.countByLabels()).map(({ labels }) => labels).filter(targetOf);
    const requirements = new Map<PolicyRef, string[]>();
    for (const target of new Set(labelSets.flatMap((labels) => targetOf(labels) ?? [])))
      requirements.set(target, await this.features.of(target));

    const devices = { total: 0, reported: 0, incomplete: 0 };
    const [stopped, extensions] = [new StoppedTally(), new ExtensionTally()];
    let [needNewerAgent, unlisted] = [0, 0];
    for await (const batch of this.audience.labelled(labelSets)) {
      devices.total += batch.length;
      const targets = new Map(batch.map(({ id, labels }) => [id, targetOf(labels) as PolicyRef]));
      const requiredOf = (id: string): string[] => requirements.get(targets.get(id) as PolicyRef) ?? [];
      needNewerAgent += batch.filter(
        ({ id, reported }) => featuresLacking(reported, requiredOf(id)).length > 0,
      ).length;
      const ids = batch.filter(({ reported }) => reported?.lease?.monitor).map(({ id }) => id);
      while (ids.length > 0) {
        for (const { data, ...device } of await this.monitors.newestResults(ids.splice(0, REPORTS_AT_ONCE))) {
          if (!isSameRevision(data.policy, targets.get(device.id) ?? null)) continue;
          devices.reported += 1;
          // An older agent compares Claude Code's settings alone.
          const skipped = OPTIONAL_TARGETS.some(
            (name) => requiredOf(device.id).includes(name) && !data.targets?.includes(name),
          );
          if (data.unjudged > 0 || skipped) devices.incomplete += 1;
          stopped.add(device, data.stopped.map(forAnyone));
          if (data.extensions) extensions.add(device, data.extensions);
          else unlisted += 1;
        }
      }
    }
    return {
      ...viewOf(monitor),
      compares: 'settings',
      devices,
      stopped: stopped.commonest(limit),
      extensions: { ...extensions.commonest(limit), unlisted },
      needNewerAgent,
    };
  }
}

function viewOf(monitor: MonitorRow): Monitor {
  const { author, publishedAt, deletion } = monitor;
  return { ...refOf(monitor), author, startedAt: publishedAt.toISOString(), ...(deletion && { deletion }) };
}

/** The same folder in two people's homes is one entry. A permission rule has one more slash before a full path. */
function forAnyone(setting: StoppedSetting): StoppedSetting {
  const { value } = inSampleHome(setting);
  // An agent reports only plain values; a nested one could be too deep to serialise.
  if (typeof value === 'object') return { ...setting, value: undefined };
  if (typeof value !== 'string' || value === setting.value) return setting;
  return { ...setting, value: value.replace(`(/${HOME}`, '(~').replace(HOME, '~') };
}
