// A simulated fleet in front of some servers, and what is measured of them. Every kind of server is treated alike.
import { setTimeout as delay } from 'node:timers/promises';
import type { PolicyRef } from '@lockstep/model';
import {
  clockMs,
  POLL_SECONDS,
  type Outcome,
  type Retries,
  type Swarm,
  type Target,
} from '../../scripts/fleet/swarm.js';
import { cpuMsOf, residentBytesOf } from '../processes.js';
import type { Administrator } from './administrator.js';
import { POLICY_NAMES } from './company.js';
import { Remote } from './remote.js';
import type { Servers } from './servers.js';

/** Each may have two connections, and a process may be limited to 20,000 files. */
const DEVICES_IN_A_PROCESS = 9500;
/** How many in each process really sync in the set-up. Copies then have their originals' policies and habits. */
const SYNCING = 25 * POLICY_NAMES.length;
const LONGEST_ROUND_MS = 240_000;
const SETTLE_MS = 1500;
/** A little longer than an agent keeps its second connection. */
const BETWEEN_ROUNDS_MS = 6000;

type Cpu = Record<'servers' | 'database' | 'simulator', number>;

export interface Round {
  /** From the publish call until 99% have their lease. */
  leasedMs: number;
  /** From the publish call until the last report is acknowledged. */
  storedMs: number;
  /** The share of the devices that had sent their report by `leasedMs`. */
  reportedEarly: number;
  adminMs: number[];
  /** Until `storedMs`. */
  cpuMs: Cpu;
  retries: Retries;
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? NaN;
}

export class Stage<S extends Servers = Servers> {
  private readonly swarms: Remote<Swarm>[];
  private readonly administrator = new Remote<Administrator>('./administrator.ts');
  private revisions = 0;
  private someDevice = '';
  private quietAt = 0;

  private constructor(
    readonly servers: S,
    private readonly size: number,
  ) {
    const replicas = servers.targets.length;
    const count = replicas * Math.ceil(size / replicas / DEVICES_IN_A_PROCESS);
    this.swarms = Array.from(
      { length: count },
      () => new Remote('./devices.ts', ['--min-semi-space-size=32']),
    );
  }

  /** Runs `measure` once every device has synced and waits in a poll. It then stops the servers. */
  static async with<S extends Servers, T>(
    servers: S,
    size: number,
    measure: (stage: Stage<S>) => Promise<T>,
  ): Promise<T> {
    const stage = new Stage(servers, size);
    try {
      await stage.enrol();
      await (
        await servers.prepare(++stage.revisions)
      )();
      const copies = await stage.eachSwarm((swarm, target) => swarm.call('sync', target, SYNCING));
      await servers.copy(copies.flat());
      await stage.connect();
      return await measure(stage);
    } finally {
      for (const child of [...stage.swarms, stage.administrator]) child.stop();
      await servers.stop();
    }
  }

  async connect(): Promise<void> {
    await this.eachSwarm((swarm, target) => swarm.call('connect', target));
    const { admin } = this.servers;
    if (admin) await this.administrator.call('prepare', admin, this.someDevice);
    await delay(SETTLE_MS);
  }

  async disconnect(): Promise<void> {
    await this.eachSwarm((swarm) => swarm.call('disconnect'));
  }

  /** The servers' and the database's shares of a core, over one whole period of the devices' polls. */
  async idle(): Promise<Cpu> {
    const [before, ms] = [this.cpu(), POLL_SECONDS * 1000];
    await delay(ms);
    const { servers, database, simulator } = this.cpu(before);
    return { servers: servers / ms, database: database / ms, simulator: simulator / ms };
  }

  /** Of all the servers together. */
  residentBytes(): number {
    return this.servers.pids.servers.reduce((sum, pid) => sum + residentBytesOf(pid), 0);
  }

  async rounds(count: number): Promise<Round[]> {
    const rounds: Round[] = [];
    while (rounds.length < count) rounds.push(await this.round());
    return rounds;
  }

  /** One publish. Afterwards every lease is verified, and every report is looked for in the database. */
  async round(): Promise<Round> {
    const publish = await this.servers.prepare(++this.revisions);
    await delay(Math.max(0, this.quietAt - clockMs()));
    if (this.servers.admin) await this.administrator.call('start');
    const [before, started] = [this.cpu(), clockMs()];
    const policies = await publish();
    const stored = this.eachSwarm((swarm) => swarm.call('stored'));
    if (!(await Promise.race([stored, delay(LONGEST_ROUND_MS, false, { ref: false })])))
      throw new Error(`Not every report was acknowledged within ${LONGEST_ROUND_MS / 1000} s.`);
    const [cpuMs, adminMs] = [this.cpu(before), await this.administrator.call('stop')];
    this.quietAt = clockMs() + BETWEEN_ROUNDS_MS;

    const { outcomes, retries } = await this.check(policies);
    const last = (time: 'leasedAt' | 'storedAt', share: number): number =>
      percentile(
        outcomes.map((outcome) => outcome[time]),
        share,
      );
    const leasedAt = last('leasedAt', 0.99);
    const reportedEarly = outcomes.filter(({ sentAt }) => sentAt < leasedAt).length / this.size;
    const [leasedMs, storedMs] = [leasedAt - started, last('storedAt', 1) - started];
    return { leasedMs, storedMs, reportedEarly, adminMs, cpuMs, retries };
  }

  private async check(policies: PolicyRef[]): Promise<{ outcomes: Outcome[]; retries: Retries }> {
    const digests = POLICY_NAMES.map((name) => policies.find((each) => each.name === name)?.digest ?? '');
    const checked = await this.eachSwarm((swarm) => swarm.call('check', digests));
    const outcomes = checked.flatMap((each) => each.outcomes);
    if (outcomes.length !== this.size) throw new Error(`Only ${outcomes.length} devices took part.`);
    await this.servers.checkStored(outcomes);
    const sum = (why: keyof Retries): number => checked.reduce((all, each) => all + each.retries[why], 0);
    const retries = {
      overloaded: sum('overloaded'),
      'timed out': sum('timed out'),
      'cut off': sum('cut off'),
    };
    return { outcomes, retries };
  }

  private async enrol(): Promise<void> {
    const edge = (index: number): number => Math.floor((index * this.size) / this.swarms.length);
    const made = await Promise.all(
      this.swarms.map((swarm, index) => {
        const part = { first: edge(index), size: edge(index + 1) - edge(index) };
        return swarm.call('create', { ...this.servers.plan, ...part });
      }),
    );
    this.someDevice = made[0]?.[0]?.id ?? '';
    await this.servers.enrol(made.flat());
  }

  private eachSwarm<T>(work: (swarm: Remote<Swarm>, target: Target) => Promise<T>): Promise<T[]> {
    const { targets } = this.servers;
    return Promise.all(
      this.swarms.map((swarm, index) => work(swarm, targets[index % targets.length] as Target)),
    );
  }

  private cpu(since: Cpu = { servers: 0, database: 0, simulator: 0 }): Cpu {
    const { servers, database } = this.servers.pids;
    const of = (pids: number[]): number => pids.reduce((sum, pid) => sum + cpuMsOf(pid), 0);
    return {
      servers: of(servers) - since.servers,
      database: of(database) - since.database,
      simulator: of(this.swarms.map(({ pid }) => pid)) - since.simulator,
    };
  }
}
