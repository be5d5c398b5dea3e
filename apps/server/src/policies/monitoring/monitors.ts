import type { PolicyRef } from '@lockstep/model';
import type { Commit } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../../audit/index.js';
import { ApiProblem, Fleet } from '../../platform/index.js';
import { refOf } from '../revisions/assignments.js';
import { isRevised, type Act, type LivePolicy, type PendingRevision } from '../revisions/policy.entity.js';
import { MonitorRepository, type MonitorRow } from '../revisions/monitor.repository.js';

export function notMonitored(name: string): ApiProblem {
  return new ApiProblem(
    'not-found',
    `No revision of "${name}" is being monitored. Start with: lockstep policy publish FILE --monitor`,
  );
}

/** What one publish monitors. */
interface Monitored {
  candidates: PendingRevision[];
  /** The policies in force that it would prune. */
  deletions: LivePolicy[];
  /** The earlier monitored revisions that it ends. */
  overtaken: PolicyRef[];
  commit: Commit | undefined;
}

/** Every change to what is monitored. None of them alters what a device installs. */
@Injectable()
export class Monitors {
  constructor(
    private readonly fleet: Fleet,
    private readonly monitors: MonitorRepository,
    private readonly audit: AuditRepository,
  ) {}

  /** Inside the publish's change of the fleet. */
  async start({ candidates, deletions, overtaken, commit }: Monitored, { actor, now }: Act): Promise<void> {
    // An earlier one goes even if this one turns out to be what is in force.
    const named = new Set([...candidates, ...deletions, ...overtaken].map(({ name }) => name));
    for (const earlier of await this.monitors.all())
      if (named.has(earlier.name)) await this.stop(earlier, 'replaced', actor);
    const starting = [
      ...candidates.filter(isRevised).map((policy) => ({ policy, enforced: policy.before, deletion: false })),
      ...deletions.map((policy) => ({ policy, enforced: policy, deletion: true })),
    ];
    for (const { policy, enforced, deletion } of starting) {
      const { name, revision, digest, match, priority } = policy;
      const row = { name, revision, digest, match, priority, extends: policy.extends, deletion };
      await this.monitors.put({ ...row, author: actor, publishedAt: now });
      const details = {
        revision,
        digest,
        enforced: enforced?.digest ?? null,
        ...(deletion && { deletion }),
        ...(commit && { commit }),
      };
      await this.audit.record({ actor, action: 'monitor.started', subject: name, details });
    }
  }

  /** Ends it with the descendants that were published with it. */
  end(name: string, revision: number | undefined, actor: string): Promise<PolicyRef[]> {
    return this.fleet.change(null, async () => {
      const all = await this.monitors.all();
      const family = all.filter((each) => each.name === name);
      const [own] = family;
      if (!own) throw notMonitored(name);
      if (revision !== undefined && revision !== own.revision) {
        throw new ApiProblem(
          'stale-base',
          `Nothing was stopped: ${own.author} now monitors revision ${own.revision} of "${name}". Look at that one first.`,
        );
      }
      for (const parent of family) {
        const isHeir = (each: MonitorRow): boolean =>
          each.extends === parent.name && each.publishedAt.getTime() === parent.publishedAt.getTime();
        family.push(...all.filter(isHeir));
        await this.stop(parent, 'ended', actor);
      }
      return family.map(refOf);
    });
  }

  /**
   * The policy has a new revision in force, or with null is deleted, so its monitored one is out of date. One that
   * was started during the rollout of that revision is newer, and goes on.
   */
  async overtake(name: string, by: PolicyRef | null, actor: string): Promise<void> {
    const monitor = await this.monitors.find(name);
    if (!monitor) return;
    if (!by) await this.stop(monitor, 'deleted', actor);
    else if (by.digest === monitor.digest) await this.stop(monitor, 'enforced', actor);
    else if (by.revision > monitor.revision) await this.stop(monitor, 'replaced', actor);
  }

  private async stop(
    { name, revision, digest, deletion }: MonitorRow,
    cause: string,
    actor: string,
  ): Promise<void> {
    await this.monitors.remove(name);
    await this.audit.record({
      actor,
      action: 'monitor.ended',
      subject: name,
      details: { revision, digest, cause, ...(deletion && { deletion }) },
    });
  }
}
