import type { PolicyContent, PolicyRef } from '@lockstep/model';
import { expectedLocksOf } from '@lockstep/policy';
import type {
  complianceRoutes,
  Period,
  RecordsPage,
  ReportScope,
  ResponseOf,
  RevisionFacts,
  SessionsBegun,
} from '@lockstep/protocol';
import { iso, periodOf, rosterEntryOf, type Window } from '@lockstep/reporting';
import { Injectable } from '@nestjs/common';
import { ActivityDays, DAY_MS, dayOf } from '../../activity/index.js';
import { Behind, ObservationRepository, windowOf } from '../../devices/index.js';
import { Retention } from '../../operations/index.js';
import { pageFrom } from '../../platform/index.js';
import { PolicyRepository } from '../../policies/index.js';
import { CommandExceptions } from './command-exceptions.js';
import { ComplianceRepository } from './compliance.repository.js';

/** A held lock says nothing of these under an older agent, so a report has to. */
const NOT_CONFINED = {
  name: 'extensions',
  description:
    "This revision does not confine users' and projects' hooks and MCP servers. One that it lets run breaks a lock, except under an agent that is too old to look for them.",
};

const DAYS_BEFORE_A_MOMENT = 7;

@Injectable()
export class Compliance {
  constructor(
    private readonly records: ComplianceRepository,
    private readonly observations: ObservationRepository,
    private readonly behind: Behind,
    private readonly policies: PolicyRepository,
    private readonly retention: Retention,
    private readonly exceptions: CommandExceptions,
    private readonly days: ActivityDays,
  ) {}

  async scope(asked: Partial<Period>): Promise<ReportScope> {
    const now = Date.now();
    const window = windowOf(asked, now);
    const keptFrom = await this.retention.keptFrom();
    return {
      generatedAt: iso(now),
      period: periodOf(window),
      retention: { months: this.retention.months, keptFrom: iso(keptFrom), exceeded: window.from < keptFrom },
      twoPersonRuleOff: timesOff(await this.records.twoPersonRuleChanges(), window),
    };
  }

  async recordsPage(
    after: number,
    limit: number,
    { label, ...period }: Period & { label?: string[] },
  ): Promise<RecordsPage> {
    const asked = windowOf(period, Date.now());
    await this.behind.catchUp();
    const selection = { ...asked, label };
    const { rows, next } = await this.records.serving(after, limit, selection);
    const ids = rows.map(({ id }) => id);
    const [{ facts, byDevice }, excepted, proofs, afterNext] = await Promise.all([
      this.observations.storedDuring(ids, asked.from, asked.to),
      this.exceptions.during(ids, asked),
      this.records.lastProofs(rows),
      next === null ? undefined : this.records.nextAfter(Number(next), limit, selection),
    ]);
    // Read last, so that what a pruning has just removed is not taken for silence.
    const window = { ...asked, keptFrom: await this.retention.keptFrom() };
    const items = rows.map((device, index) => ({
      device,
      observations: byDevice[index] ?? [],
      excepted: excepted.get(device.id) ?? [],
      proofs: proofs.get(device.id) ?? [],
    }));
    return { items, facts, window, next, afterNext };
  }

  async sessions({ label = [], ...asked }: Period & { label?: string[] }): Promise<SessionsBegun> {
    const { from, to, moment } = windowOf(asked, Date.now());
    const end = dayOf(to - 1) + 1;
    const first = Math.min(
      Math.max(dayOf(from) - (moment ? DAYS_BEFORE_A_MOMENT : 0), this.days.oldest()),
      end,
    );
    const period = { from: iso(first * DAY_MS), to: iso(end * DAY_MS) };
    return { period, items: await this.records.sessionsBegun(first, end, label) };
  }

  async roster(after: number, limit: number): Promise<ResponseOf<typeof complianceRoutes.roster>> {
    const found = await this.records.everyDevice(after, limit + 1);
    const { rows, next } = pageFrom(found, limit, ({ position }) => position);
    return { items: rows.map(rosterEntryOf), next };
  }

  async revision(ref: PolicyRef): Promise<RevisionFacts | null> {
    const row = (await this.policies.knows(ref)) && (await this.policies.revision(ref.name, ref.revision));
    if (!row) return null;
    const content = row.content as PolicyContent;
    const outside = [
      ...(content.extensions?.confine ? [] : [NOT_CONFINED]),
      ...expectedLocksOf(content).outside,
    ];
    return { author: row.author, createdAt: row.createdAt.toISOString(), outside };
  }
}

/** The rule is off until it is first turned on. */
function timesOff(changes: readonly { at: number; on: boolean }[], window: Window): Period[] {
  const periods: Period[] = [];
  let since: number | null = -Infinity;
  for (const { at, on } of [...changes, { at: Infinity, on: true }]) {
    if (on && since !== null) {
      const [from, to] = [Math.max(since, window.from), Math.min(at, window.to)];
      if (from < to) periods.push(periodOf({ ...window, from, to }));
    }
    since = on ? null : (since ?? at);
  }
  return periods;
}
