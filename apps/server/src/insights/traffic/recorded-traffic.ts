// Reads what a set of devices recorded, within fixed limits, and says how much that covers.
import { groupBy, type Labels, type Platform } from '@lockstep/model';
import { Askers, type AskedHost, type HostRequest } from '@lockstep/policy';
import type { Coverage } from '@lockstep/protocol';
import { parseEndpoint } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { ActivityCache, ActivityDays, dayOf, Totals, type PackedRows } from '../../activity/index.js';
import type { Named } from '../../policies/index.js';
import { TrafficRepository } from './traffic.repository.js';
import { eachInTurns } from './turns.js';

const DAYS = 30;
const LIMITS = {
  /** Targets that are read. With these, a flood costs little and crowds out nobody else. */
  ofAccount: 1000,
  ofDevice: 2500,
  /** Different hosts, and how many of them may be those that a cut-short account alone asked for. */
  hosts: 200_000,
  suspectHosts: 10_000,
  /** Pairs of an account and a host. */
  pairs: 5_000_000,
};

/** The same object stands for the same request throughout one reading. */
export interface RecordedRequest extends HostRequest {
  target: string;
}

export type RecordedHost = AskedHost & RecordedRequest;

export interface Source<Choice> extends Named {
  position: number;
  platform: Platform;
  isRetired: boolean;
  /** One object for all devices with the same labels. */
  choice: Choice;
}

/** Gathers who asked for each host. */
export type HostTally = Map<RecordedRequest, RecordedHost>;

/** Says where a request counts, if anywhere. It is asked about each request once, however many devices share it. */
export type Judge = (request: RecordedRequest, wasBlocked: boolean) => HostTally | null;

@Injectable()
export class RecordedTraffic {
  constructor(
    private readonly repository: TrafficRepository,
    private readonly days: ActivityDays,
    private readonly cache: ActivityCache,
  ) {}

  /** In the order of enrolment, the devices for whose labels `choose` gives something. It sees each set of labels once. */
  async devices<Choice>(choose: (labels: Labels) => Choice | null): Promise<Source<Choice>[]> {
    const choices = new Map<string, Choice | null>();
    const devices: Source<Choice>[] = [];
    for await (const page of this.repository.devices(this.period().since)) {
      await eachInTurns(page, ({ id, position, hostname, platform, isRetired, labels }) => {
        let choice = choices.get(labels);
        if (choice === undefined) choices.set(labels, (choice = choose(JSON.parse(labels) as Labels)));
        if (choice !== null) devices.push({ id, position, hostname, platform, isRetired, choice });
      });
    }
    return devices;
  }

  /** Adds each account's use of each host to the tally that its device's judge names. */
  async read<Device extends Source<unknown>>(
    devices: readonly Device[],
    judgeOf: (device: Device) => Judge,
  ): Promise<{ coverage: Coverage; askers: Askers }> {
    const { days, since, now } = this.period();
    const cutShort = groupBy(await this.repository.cutShort(since), ({ position }) => String(position));
    const reading = new Reading(this.repository, dayOf(since.getTime()));
    const tally = async (): Promise<void> => {
      let next = 0;
      for await (const rows of this.cache.of(devices.map(({ position }) => position))) {
        const batch: Recorded[] = [];
        await eachInTurns(rows, (own) => {
          const device = devices[next++] as Device;
          const suspects = cutShort.get(String(device.position))?.map(({ account }) => account) ?? [];
          batch.push(reading.open(device, judgeOf(device), own, suspects));
        });
        await reading.add(batch);
      }
    };
    const [learned] = await Promise.all([this.learned(devices, since, now), tally()]);
    const coverage = {
      days,
      devices: devices.length,
      retired: devices.filter(({ isRetired }) => isRetired).length,
      recorded: reading.recorded,
      learned,
      cutShort: { users: reading.cutShort.users.size, devices: reading.cutShort.devices },
      unread: reading.unread,
    };
    return { coverage, askers: reading.askers };
  }

  private async learned(devices: readonly Named[], since: Date, now: Date): Promise<Coverage['learned']> {
    const seconds = Float64Array.from(await this.repository.secondsLearning(devices, since, now)).sort();
    return { devices: seconds.length, medianSeconds: seconds[(seconds.length - 1) >> 1] ?? 0 };
  }

  private period(): { days: number; since: Date; now: Date } {
    const [days, now] = [Math.min(DAYS, this.days.retention), new Date()];
    return { days, since: new Date(now.getTime() - days * 86_400_000), now };
  }
}

/** What one account asked for through one extension: subjects, and how often each. */
interface Uses {
  account: string;
  extension: string;
  subjects: number[];
  counts: number[];
  /** Where each subject counts, if its judge has been asked already. */
  hosts: (RecordedHost | null | undefined)[];
}

/** What is read of one device. */
interface Recorded {
  device: Named;
  judge: Judge;
  uses: Uses[];
  /** Its accounts that went over their share, or over the limit of a reading. */
  suspects: string[];
  isWhole: boolean;
}

/** Where each subject counts, by its id. Null for nowhere. */
type Judged = Map<number, RecordedHost | null>;

/** One pass over devices' rows. */
class Reading {
  readonly askers = new Askers();
  readonly cutShort = { users: new Set<string>(), devices: 0 };
  recorded = 0;
  unread = 0;
  private pairs = 0;
  private readonly totals: Totals;
  private readonly requests: Requests;
  /** By judge and extension. */
  private readonly judged = new Map<Judge, Map<string, Judged>>();

  constructor(repository: TrafficRepository, firstDay: number) {
    this.totals = new Totals(firstDay);
    this.requests = new Requests(repository);
  }

  open(device: Named, judge: Judge, rows: readonly PackedRows[], suspects: string[]): Recorded {
    const recorded: Recorded = { device, judge, uses: [], suspects, isWhole: this.pairs <= LIMITS.pairs };
    if (!recorded.isWhole) return recorded;
    const { totals } = this;
    let size = 0;
    for (const own of rows) {
      const uses: Uses = {
        account: own.account,
        extension: own.extension,
        subjects: [],
        counts: [],
        hosts: [],
      };
      for (totals.open(own); totals.next(); size++) {
        uses.subjects.push(totals.subject);
        uses.counts.push(totals.count);
      }
      if (uses.subjects.length > 0) recorded.uses.push(uses);
    }
    if (size > LIMITS.ofAccount) cutToLimits(recorded, rows, totals);
    for (const { extension, subjects, hosts } of recorded.uses) {
      const judged = this.judgedBy(judge, extension);
      for (const subject of subjects) {
        const host = judged.get(subject);
        hosts.push(host);
        if (host === undefined) this.requests.want(subject);
      }
    }
    return recorded;
  }

  async add(batch: readonly Recorded[]): Promise<void> {
    await this.requests.load();
    await eachInTurns(batch, (recorded) => this.addDevice(recorded));
    this.requests.forgetIfMany();
  }

  private addDevice({ device, judge, uses, suspects, isWhole }: Recorded): void {
    const accounts = new Map<string, number>();
    let hadRoom = isWhole;
    for (const { account, extension, subjects, counts, hosts } of uses) {
      const isSuspect = suspects.includes(account);
      const asker = accounts.get(account) ?? this.askers.add(device, account, isSuspect);
      accounts.set(account, asker);
      this.pairs += subjects.length;
      for (let at = 0; at < subjects.length; at++) {
        const known = hosts[at];
        const host =
          known === undefined ? this.judge(judge, subjects[at] as number, extension, isSuspect) : known;
        if (host === 'no-room') hadRoom = false;
        else if (host) {
          host.askers.push(asker);
          host.count += counts[at] as number;
        }
      }
    }
    for (const account of suspects) this.cutShort.users.add(account);
    if (suspects.length > 0) this.cutShort.devices++;
    if (uses.length > 0) this.recorded++;
    if (!hadRoom) this.unread++;
  }

  private judge(
    judge: Judge,
    subject: number,
    extension: string,
    isSuspect: boolean,
  ): RecordedHost | 'no-room' | null {
    const judged = this.judgedBy(judge, extension);
    const known = judged.get(subject);
    if (known !== undefined) return known;
    const found = this.requests.of(subject, extension, isSuspect);
    if (found === 'no-room') return found;
    const host = found && hostIn(judge(found.request, found.wasBlocked), found.request);
    judged.set(subject, host);
    return host;
  }

  private judgedBy(judge: Judge, extension: string): Judged {
    let byExtension = this.judged.get(judge);
    if (!byExtension) this.judged.set(judge, (byExtension = new Map<string, Judged>()));
    let judged = byExtension.get(extension);
    if (!judged) byExtension.set(extension, (judged = new Map()));
    return judged;
  }
}

function hostIn(tally: HostTally | null, request: RecordedRequest): RecordedHost | null {
  if (!tally) return null;
  const { host, port, kind, target, extension } = request;
  const asked = tally.get(request) ?? { host, port, kind, target, extension, askers: [], count: 0 };
  tally.set(request, asked);
  return asked;
}

/**
 * Of an account with too many targets, those of most days are read. The accounts take turns, so the device's limit
 * crowds out none.
 */
function cutToLimits(recorded: Recorded, rows: readonly PackedRows[], totals: Totals): void {
  const placed = [...groupBy(rows, ({ account }) => account)].flatMap(([account, own]) => {
    const all: { extension: string; subject: number; days: number; count: number }[] = [];
    for (const each of own)
      for (totals.open(each); totals.next();)
        all.push({
          extension: each.extension,
          subject: totals.subject,
          days: totals.days,
          count: totals.count,
        });
    if (all.length > LIMITS.ofAccount) recorded.suspects.push(account);
    return all
      .sort((a, b) => b.days - a.days || a.subject - b.subject)
      .slice(0, LIMITS.ofAccount)
      .map(({ extension, subject, count }, place) => ({
        account,
        extension,
        subjects: [subject],
        counts: [count],
        hosts: [],
        place,
      }));
  });
  recorded.uses = placed.sort((a, b) => a.place - b.place).slice(0, LIMITS.ofDevice);
  recorded.isWhole = recorded.uses.length === placed.length;
}

interface Asked {
  request: RecordedRequest;
  wasBlocked: boolean;
}

/** One object for each kind, target and extension, whether it was blocked or let through. */
class Requests {
  /** Null until it is loaded, and for a target that is no host, which only a forger sends. */
  private readonly subjects = new Map<number, Asked | null>();
  private readonly wanted: number[] = [];
  private readonly known = new Map<string, RecordedRequest>();
  private suspect = 0;

  constructor(private readonly repository: TrafficRepository) {}

  want(subject: number): void {
    if (this.subjects.has(subject)) return;
    this.subjects.set(subject, null);
    this.wanted.push(subject);
  }

  /** Those that were wanted since the last call. */
  async load(): Promise<void> {
    for await (const page of this.repository.subjects(this.wanted.splice(0))) {
      await eachInTurns(page, ({ id, target, kind, wasBlocked }) => {
        const endpoint = parseEndpoint(target);
        if (!endpoint) return;
        const request = { host: endpoint.host, port: endpoint.port, target, kind, extension: undefined };
        this.subjects.set(id, { request, wasBlocked });
      });
    }
  }

  forgetIfMany(): void {
    if (this.subjects.size > 2 * LIMITS.hosts) this.subjects.clear();
  }

  of(id: number, extension: string, isSuspect: boolean): Asked | 'no-room' | null {
    const subject = this.subjects.get(id);
    if (!subject) return null;
    const name = `${subject.request.kind} ${subject.request.target} ${extension}`;
    let request = this.known.get(name);
    if (!request) {
      if (this.known.size >= LIMITS.hosts || (isSuspect && this.suspect++ >= LIMITS.suspectHosts))
        return 'no-room';
      request = extension === '' ? subject.request : { ...subject.request, extension };
      this.known.set(name, request);
    }
    return { request, wasBlocked: subject.wasBlocked };
  }
}
