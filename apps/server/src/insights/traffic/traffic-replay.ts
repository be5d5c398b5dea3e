// Replays devices' recorded hosts against the revisions that they would get, for a plan and for monitoring alike.
import { bindsTarget, type Labels, type PolicyContent } from '@lockstep/model';
import { byPeople, HostRules, onlyCutShort, whoAsked, type Asker } from '@lockstep/policy';
import type { Fate, ReplayedHost, ReplayedHosts, Traffic } from '@lockstep/protocol';
import { formatDomainPattern } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { ExceptionRepository } from '../../exceptions/index.js';
import { assign, Assignments, MonitorResults, PolicyRepository } from '../../policies/index.js';
import { exceptedHosts, fateOf, type Change } from './fate.js';
import { HostTally, RecordedTraffic, type Source } from './recorded-traffic.js';

const UNJUDGED_LISTED = 10;

/** What devices have today, and the other content that they would get. Equal content is the same object. */
export interface Move {
  before: PolicyContent | null;
  after: PolicyContent;
}

@Injectable()
export class TrafficReplay {
  constructor(
    private readonly recorded: RecordedTraffic,
    private readonly exceptions: ExceptionRepository,
    private readonly monitors: MonitorResults,
    private readonly assignments: Assignments,
    private readonly policies: PolicyRepository,
  ) {}

  async ofMonitor(name: string, limit: number): Promise<Traffic> {
    const { targetOf } = await this.monitors.find(name);
    const active = await this.assignments.active();
    const contents = await this.policies.contents([...active.live, ...active.monitored]);
    return this.replay((labels) => {
      const [assigned, target] = [assign(active, labels).assigned, targetOf(labels)];
      const after = target && contents.get(target.digest);
      return after ? { before: (assigned && contents.get(assigned.digest)) ?? null, after } : null;
    }, limit);
  }

  /** @param moveOf Null for the labels of devices that would keep what they have. */
  async replay(moveOf: (labels: Labels) => Move | null, limit: number): Promise<Traffic> {
    const devices = await this.changesOf(await this.recorded.devices(moveOf));
    const tallies: Record<Fate, HostTally> = {
      blocked: new HostTally(),
      learning: new HostTally(),
      excepted: new HostTally(),
      allowed: new HostTally(),
      stillBlocked: new HostTally(),
    };
    const coverage = await this.recorded.read(devices, (recorded) => {
      const fate = fateOf(recorded.request, recorded.wasBlocked, recorded.device);
      if (fate) tallies[fate].add(recorded);
    });
    const closed = closedEntries(devices);
    return {
      coverage,
      blocked: commonest(tallies.blocked, limit),
      learning: commonest(tallies.learning, limit),
      excepted: commonest(tallies.excepted, limit),
      allowed: commonest(tallies.allowed, limit),
      stillBlocked: commonest(tallies.stillBlocked, limit),
      ...(devices.some(({ after }) => bindsTarget(after.content, 'codex')) && { bindsCodex: true }),
      unjudged: { total: closed.length, entries: closed.slice(0, UNJUDGED_LISTED) },
    };
  }

  private async changesOf(reached: readonly (Source & Move)[]): Promise<(Source & Change)[]> {
    const leased = await this.exceptions.leased(
      reached.map(({ id }) => id),
      new Date(),
    );
    const indexed = new Map<PolicyContent, HostRules>();
    const rulesOf = (content: PolicyContent): HostRules => {
      if (!indexed.has(content)) indexed.set(content, new HostRules(content));
      return indexed.get(content) as HostRules;
    };
    return reached.map((device) => {
      const [before, after] = [device.before && rulesOf(device.before), rulesOf(device.after)];
      const live = leased.get(device.id)?.exceptions ?? [];
      const excepted = {
        before: before ? exceptedHosts(before, live) : [],
        after: exceptedHosts(after, live),
      };
      return { ...device, before, after, excepted };
    });
  }
}

function closedEntries(changes: readonly Change[]): string[] {
  const moves = new Map<HostRules, Set<HostRules>>();
  for (const { before, after } of changes)
    if (before) moves.set(before, (moves.get(before) ?? new Set()).add(after));
  const closed = [...moves].flatMap(([before, afters]) =>
    [...afters].flatMap((after) => before.closedBy(after)),
  );
  return [...new Set(closed.map(formatDomainPattern))].sort();
}

function commonest(tally: HostTally, limit: number): ReplayedHosts {
  const hosts = tally.all();
  const rows = hosts.map(({ kind, target, extension, count, askers }): ReplayedHost => ({
    kind,
    target,
    extension,
    count,
    ...whoAsked(askers),
    ...(onlyCutShort(askers) && { cutShort: true }),
  }));
  const everyone = new Set<Asker>();
  for (const { askers } of hosts) for (const asker of askers) everyone.add(asker);
  const { people, devices } = whoAsked([...everyone]);
  rows.sort((a, b) => byPeople(a, b) || (a.target < b.target ? -1 : 1));
  return { total: rows.length, people, devices, commonest: rows.slice(0, limit) };
}
