// Reads what a set of devices recorded, within fixed limits, and says how much that covers.
import type { Labels, Platform } from '@lockstep/model';
import type { AskedHost, Asker, HostRequest } from '@lockstep/policy';
import type { Coverage } from '@lockstep/protocol';
import { parseEndpoint } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { ActivityDays } from '../../activity/index.js';
import type { Named } from '../../policies/index.js';
import { TrafficRepository } from './traffic.repository.js';

const DAYS = 30;
const LIMITS = {
  /** In one query, so that polls are answered between two. */
  devices: 500,
  /** Targets that are read. With these, a flood costs little and crowds out nobody else. */
  ofAccount: 1000,
  ofDevice: 2500,
  /** Different hosts. What a cut-short account alone asked for may fill a quarter of this. */
  hosts: 40_000,
  /** Pairs of an account and a host. Each takes 8 bytes. */
  pairs: 5_000_000,
};

/** The same object stands for the same request throughout one reading. */
export interface RecordedRequest extends HostRequest {
  target: string;
}

export interface Source extends Named {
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
  ) {}

  /** The devices for whose labels `choose` gives something, each with what it gave. */
  async devices<T extends object>(choose: (labels: Labels) => T | null): Promise<(T & Source)[]> {
    return (await this.repository.devices(this.period().since)).flatMap(({ labels, devices }) => {
      const chosen = choose(labels);
      return chosen
        ? devices.map(([id, hostname, platform, isRetired]) => ({
            ...chosen,
            id,
            hostname,
            platform,
            isRetired,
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
    const [recorded, unread] = [new Map<Device, number>(), new Set<Device>()];
    const learnedFor: number[] = [];
    let pairs = 0;
    const digests = devices.length > 0 ? await this.repository.learningDigests() : [];
    const byId = new Map(devices.map((device) => [device.id, device]));
    for (const { id, account } of await this.repository.cutShort(since)) {
      const device = byId.get(id);
      if (device) askers.of(device, account).cutShort = true;
    }
    for (let from = 0; from < devices.length; from += LIMITS.devices) {
      const batch = devices.slice(from, from + LIMITS.devices);
      const ids = batch.map(({ id }) => id);
      learnedFor.push(...(await this.repository.secondsUnder(digests, ids, since, now)));
      if (pairs > LIMITS.pairs) {
        for (const device of batch) unread.add(device);
        continue;
      }
      const rows = await this.repository.recorded(ids, since, LIMITS);
      pairs += rows.length;
      await requests.load(rows.map(([, , subject]) => subject));
      for (const [place, account, subject, extension, count, targets] of rows) {
        const device = batch[place - 1] as Device;
        const asker = askers.of(device, account);
        asker.cutShort ||= targets > LIMITS.ofAccount;
        const rowsRead = (recorded.get(device) ?? 0) + 1;
        recorded.set(device, rowsRead);
        if (rowsRead === LIMITS.ofDevice) unread.add(device);
        const found = requests.of(subject, extension, asker.cutShort);
        if (found === 'no-room') unread.add(device);
        else if (found) visit({ device, asker, count, request: found.request, wasBlocked: found.wasBlocked });
      }
    }
    learnedFor.sort((a, b) => a - b);
    return {
      days,
      devices: devices.length,
      retired: devices.filter(({ isRetired }) => isRetired).length,
      recorded: recorded.size,
      learned: { devices: learnedFor.length, medianSeconds: learnedFor[(learnedFor.length - 1) >> 1] ?? 0 },
      cutShort: askers.cutShort(),
      unread: unread.size,
    };
  }

  private period(): { days: number; since: Date; now: Date } {
    const [days, now] = [Math.min(DAYS, this.days.retention), new Date()];
    return { days, since: new Date(now.getTime() - days * 86_400_000), now };
  }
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

  async load(ids: number[]): Promise<void> {
    if (this.subjects.size > 2 * LIMITS.hosts) this.subjects.clear();
    const missing = [...new Set(ids)].filter((id) => !this.subjects.has(id));
    if (missing.length === 0) return;
    for (const { id, target, kind, wasBlocked } of await this.repository.subjects(missing)) {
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
      if (this.known.size >= LIMITS.hosts || (isSuspect && this.suspect++ >= LIMITS.hosts / 4))
        return 'no-room';
      request = extension === '' ? subject.request : { ...subject.request, extension };
      this.known.set(name, request);
    }
    return { request, wasBlocked: subject.wasBlocked };
  }
}
