// Reads what a set of devices recorded, within fixed limits, and says how much that covers.
import { groupBy, type Labels, type Platform } from '@lockstep/model';
import type { AskedHost, Asker, HostRequest } from '@lockstep/policy';
import type { Coverage } from '@lockstep/protocol';
import { parseEndpoint } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { ActivityCache, ActivityDays, dayOf, Totals, type PackedRows } from '../../activity/index.js';
import type { Named } from '../../policies/index.js';
import { TrafficRepository } from './traffic.repository.js';

const DAYS = 30;
const LIMITS = {
  /** Targets that are read. With these, a flood costs little and crowds out nobody else. */
  ofAccount: 1000,
  ofDevice: 2500,
  /** Different hosts, and how many of them may be those that a cut-short account alone asked for. */
  hosts: 200_000,
  suspectHosts: 10_000,
  /** Pairs of an account and a host. Each takes 8 bytes. */
  pairs: 5_000_000,
};

/** The same object stands for the same request throughout one reading. */
export interface RecordedRequest extends HostRequest {
  target: string;
}

export interface Source extends Named {
  position: number;
  platform: Platform;
  isRetired: boolean;
}

export interface Recorded<Device> {
  device: Device;
  asker: Asker;
  request: RecordedRequest;
  wasBlocked: boolean;
  count: number;
}

/** Gathers who asked for each host. */
export class HostTally {
  private readonly hosts = new Map<RecordedRequest, AskedHost & RecordedRequest>();

  add({ request, asker, count }: Recorded<unknown>): void {
    const host = this.hosts.get(request);
    if (!host) return void this.hosts.set(request, { askers: [asker], count, ...request });
    host.askers.push(asker);
    host.count += count;
  }

  all(): (AskedHost & RecordedRequest)[] {
    return [...this.hosts.values()];
  }
}

@Injectable()
export class RecordedTraffic {
  constructor(
    private readonly repository: TrafficRepository,
    private readonly days: ActivityDays,
    private readonly cache: ActivityCache,
  ) {}

  /** The devices for whose labels `choose` gives something, each with what it gave. */
  async devices<T extends object>(choose: (labels: Labels) => T | null): Promise<(T & Source)[]> {
    return (await this.repository.devices(this.period().since)).flatMap(({ labels, devices }) => {
      const chosen = choose(labels);
      return chosen
        ? devices.map(([id, position, hostname, platform, isRetired]) => ({
            id,
            position,
            hostname,
            platform,
            isRetired,
            ...chosen,
          }))
        : [];
    });
  }

  /** Calls `visit` for each account's use of each host. */
  async read<Device extends Source>(
    devices: readonly Device[],
    visit: (recorded: Recorded<Device>) => void,
  ): Promise<Coverage> {
    const { days, since, now } = this.period();
    const [askers, requests] = [new Askers(), new Requests(this.repository)];
    const byPosition = new Map(devices.map((device) => [device.position, device]));
    for (const { position, account } of await this.repository.cutShort(since)) {
      const device = byPosition.get(position);
      if (device) askers.of(device, account).cutShort = true;
    }
    const digests = devices.length > 0 ? await this.repository.learningDigests() : [];
    const reader = new Totals(dayOf(since.getTime()));
    const learnedFor: number[] = [];
    let [pairs, recorded, unread] = [0, 0, 0];
    for await (const rows of this.cache.of([...byPosition.keys()])) {
      const batch = Array.from(rows, ([position, own]) => ({
        device: byPosition.get(position) as Device,
        ...withinLimits(own, reader),
      }));
      const ids = batch.map(({ device }) => device.id);
      learnedFor.push(...(await this.repository.secondsUnder(digests, ids, since, now)));
      if (pairs > LIMITS.pairs) {
        unread += batch.length;
        continue;
      }
      await requests.load(batch.flatMap(({ uses }) => uses));
      for (const { device, uses, overLimit, isWhole } of batch) {
        for (const account of overLimit) askers.of(device, account).cutShort = true;
        let hadRoom = isWhole;
        for (const { account, extension, totals } of uses) {
          const asker = askers.of(device, account);
          pairs += totals.length;
          for (const { subject, count } of totals) {
            const found = requests.of(subject, extension, asker.cutShort);
            if (found === 'no-room') hadRoom = false;
            else if (found)
              visit({ device, asker, count, request: found.request, wasBlocked: found.wasBlocked });
          }
        }
        if (uses.length > 0) recorded++;
        if (!hadRoom) unread++;
      }
    }
    learnedFor.sort((a, b) => a - b);
    return {
      days,
      devices: devices.length,
      retired: devices.filter(({ isRetired }) => isRetired).length,
      recorded,
      learned: { devices: learnedFor.length, medianSeconds: learnedFor[(learnedFor.length - 1) >> 1] ?? 0 },
      cutShort: askers.cutShort(),
      unread,
    };
  }

  private period(): { days: number; since: Date; now: Date } {
    const [days, now] = [Math.min(DAYS, this.days.retention), new Date()];
    return { days, since: new Date(now.getTime() - days * 86_400_000), now };
  }
}

/** What one account asked for through one extension. */
interface Uses {
  account: string;
  extension: string;
  totals: Pick<Totals, 'subject' | 'days' | 'count'>[];
}

function usesOf(rows: PackedRows, reader: Totals): Uses {
  const totals: Uses['totals'] = [];
  for (reader.open(rows); reader.next();)
    totals.push({ subject: reader.subject, days: reader.days, count: reader.count });
  return { account: rows.account, extension: rows.extension, totals };
}

/**
 * What is read of one device. Of an account with too many targets, those of most days are. The accounts take turns, so
 * the device's limit crowds out none.
 */
function withinLimits(
  rows: readonly PackedRows[],
  reader: Totals,
): { uses: Uses[]; overLimit: string[]; isWhole: boolean } {
  const all = rows.map((each) => usesOf(each, reader)).filter(({ totals }) => totals.length > 0);
  if (all.reduce((sum, { totals }) => sum + totals.length, 0) <= LIMITS.ofAccount)
    return { uses: all, overLimit: [], isWhole: true };

  const overLimit: string[] = [];
  const placed = [...groupBy(all, ({ account }) => account)].flatMap(([account, own]) => {
    const ranked = own
      .flatMap(({ extension, totals }) => totals.map((total) => ({ extension, total })))
      .sort((a, b) => b.total.days - a.total.days || a.total.subject - b.total.subject);
    if (ranked.length > LIMITS.ofAccount) overLimit.push(account);
    return ranked
      .slice(0, LIMITS.ofAccount)
      .map(({ extension, total }, place) => ({ account, extension, totals: [total], place }));
  });
  const uses = placed.sort((a, b) => a.place - b.place).slice(0, LIMITS.ofDevice);
  return { uses, overLimit, isWhole: uses.length === placed.length };
}

/** One object for each account of each device. */
class Askers {
  private readonly devices = new Map<Named, Map<string, Asker>>();

  of(device: Named, user: string): Asker {
    const accounts = this.devices.get(device) ?? new Map<string, Asker>();
    const known = accounts.get(user);
    if (known) return known;
    const [sibling] = accounts.values();
    const asker = {
      device: sibling?.device ?? { id: device.id, hostname: device.hostname },
      user,
      cutShort: false,
    };
    this.devices.set(device, accounts.set(user, asker));
    return asker;
  }

  cutShort(): Coverage['cutShort'] {
    const cut = [...this.devices.values()].flatMap((accounts) =>
      [...accounts.values()].filter((each) => each.cutShort),
    );
    return {
      users: new Set(cut.map(({ user }) => user)).size,
      devices: new Set(cut.map(({ device }) => device)).size,
    };
  }
}

/** One object for each kind, target and extension, whether it was blocked or let through. */
class Requests {
  /** Null for a target that is no host, which only a forger sends. */
  private readonly subjects = new Map<
    number,
    { request: RecordedRequest; name: string; wasBlocked: boolean } | null
  >();
  private readonly known = new Map<string, RecordedRequest>();
  private suspect = 0;

  constructor(private readonly repository: TrafficRepository) {}

  async load(uses: readonly Uses[]): Promise<void> {
    if (this.subjects.size > 2 * LIMITS.hosts) this.subjects.clear();
    const missing = new Set<number>();
    for (const { totals } of uses)
      for (const { subject } of totals) if (!this.subjects.has(subject)) missing.add(subject);
    if (missing.size === 0) return;
    for (const { id, target, kind, wasBlocked } of await this.repository.subjects([...missing])) {
      const endpoint = parseEndpoint(target);
      const request = endpoint && { host: endpoint.host, port: endpoint.port, target, kind };
      this.subjects.set(id, request && { request, name: `${kind} ${target}`, wasBlocked });
    }
  }

  of(
    id: number,
    extension: string,
    isSuspect: boolean,
  ): { request: RecordedRequest; wasBlocked: boolean } | 'no-room' | null {
    const subject = this.subjects.get(id);
    if (!subject) return null;
    const name = extension === '' ? subject.name : `${subject.name} ${extension}`;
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
