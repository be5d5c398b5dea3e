// Replays devices' recorded hosts against the revisions that they would get, for a plan and for monitoring alike.
import { bindsTarget, type Opening, type Platform, type PolicyContent } from '@lockstep/model';
import { HostRules, type Askers } from '@lockstep/policy';
import type { Fate, ReplayedHosts, Traffic } from '@lockstep/protocol';
import { formatDomainPattern } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { ExceptionRepository } from '../../exceptions/index.js';
import { assign, Assignments, MonitorResults, PolicyRepository } from '../../policies/index.js';
import { exceptedHosts, fateOf, type Change } from './fate.js';
import { RecordedTraffic, type HostTally, type Judge, type Source } from './recorded-traffic.js';
import { TrafficRepository } from './traffic.repository.js';
import { inTurns } from './turns.js';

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
    private readonly repository: TrafficRepository,
    private readonly exceptions: ExceptionRepository,
    private readonly monitors: MonitorResults,
    private readonly assignments: Assignments,
    private readonly policies: PolicyRepository,
  ) {}

  async ofMonitor(name: string, limit: number): Promise<Traffic> {
    const { targetOf } = await this.monitors.find(name);
    const active = await this.assignments.active();
    const contents = await this.policies.contents([...active.live, ...active.monitored]);
    const devices = await this.recorded.devices((labels) => {
      const [assigned, target] = [assign(active, labels).assigned, targetOf(labels)];
      const after = target && contents.get(target.digest);
      return after ? { before: (assigned && contents.get(assigned.digest)) ?? null, after } : null;
    });
    return this.replay(devices, (move) => move, limit);
  }

  /** @param devices Those that would get other content. */
  async replay<Choice>(
    devices: readonly Source<Choice>[],
    moveOf: (choice: Choice) => Move,
    limit: number,
  ): Promise<Traffic> {
    const now = new Date();
    const leased = await this.exceptions.leased(await this.repository.excepted(now), now);
    const judges = new Judges();
    const { coverage, askers } = await this.recorded.read(devices, ({ id, platform, choice }) =>
      judges.of(moveOf(choice), platform, leased.get(id)?.exceptions),
    );
    const { tallies, changes } = judges;
    const closed = closedEntries(changes);
    return {
      coverage,
      blocked: await commonest(tallies.blocked, askers, limit),
      learning: await commonest(tallies.learning, askers, limit),
      excepted: await commonest(tallies.excepted, askers, limit),
      allowed: await commonest(tallies.allowed, askers, limit),
      stillBlocked: await commonest(tallies.stillBlocked, askers, limit),
      ...(changes.some(({ after }) => bindsTarget(after.content, 'codex')) && { bindsCodex: true }),
      unjudged: { total: closed.length, entries: closed.slice(0, UNJUDGED_LISTED) },
    };
  }
}

/** One judge for all devices that have the same two policies, platform and exceptions. */
class Judges {
  readonly tallies: Record<Fate, HostTally> = {
    blocked: new Map(),
    learning: new Map(),
    excepted: new Map(),
    allowed: new Map(),
    stillBlocked: new Map(),
  };
  /** One for each judge. */
  readonly changes: Change[] = [];
  private readonly rules = new Map<PolicyContent, { rules: HostRules; number: number }>();
  private readonly judges = new Map<string, Judge>();

  of(move: Move, platform: Platform, live: readonly Opening[] = []): Judge {
    const [before, after] = [move.before && this.indexed(move.before), this.indexed(move.after)];
    const opened = live.length > 0 ? JSON.stringify(live.map(({ kind, value }) => [kind, value])) : '';
    const key = `${before?.number} ${after.number} ${platform} ${opened}`;
    const known = this.judges.get(key);
    if (known) return known;
    const excepted = {
      before: before ? exceptedHosts(before.rules, live) : [],
      after: exceptedHosts(after.rules, live),
    };
    const change = { platform, before: before?.rules ?? null, after: after.rules, excepted };
    const judge: Judge = (request, wasBlocked) => {
      const fate = fateOf(request, wasBlocked, change);
      return fate && this.tallies[fate];
    };
    this.changes.push(change);
    this.judges.set(key, judge);
    return judge;
  }

  private indexed(content: PolicyContent): { rules: HostRules; number: number } {
    let known = this.rules.get(content);
    if (!known) this.rules.set(content, (known = { rules: new HostRules(content), number: this.rules.size }));
    return known;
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

async function commonest(tally: HostTally, askers: Askers, limit: number): Promise<ReplayedHosts> {
  const hosts = [...tally.values()];
  const byTarget = (a: { target: string }, b: { target: string }): number =>
    Number(a.target > b.target) - Number(a.target < b.target);
  const first = await inTurns(askers.commonest(hosts, (host) => [host], byTarget, limit));
  const { people, devices } = askers.demand(hosts);
  return {
    total: hosts.length,
    people,
    devices,
    commonest: first.map(({ item: { kind, target, extension }, figures }) => ({
      kind,
      target,
      extension,
      ...figures,
    })),
  };
}
