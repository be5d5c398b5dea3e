import type { DeviceCompliance, Lapse } from '@lockstep/protocol';
import { LOCK_NAMES, type LockName } from '@lockstep/model';

/** Keeps the `limit` items that rank highest. Of equals, the earlier ones. */
class Top<T> {
  private entries: { item: T; rank: number }[] = [];
  count = 0;

  constructor(private readonly limit: number) {}

  add(item: T, rank: number): void {
    this.count++;
    if (this.entries.push({ item, rank }) >= 2 * this.limit) this.trim();
  }

  get items(): T[] {
    this.trim();
    return this.entries.map(({ item }) => item);
  }

  private trim(): void {
    this.entries = this.entries.sort((a, b) => b.rank - a.rank).slice(0, this.limit);
  }
}

/** The lapses of several locks that began and ended together. */
export interface JointLapse extends Omit<Lapse, 'lock' | 'cause'> {
  device: Pick<DeviceCompliance, 'id' | 'hostname' | 'owner'>;
  locks: LockName[];
  causes: string[];
}

/** What a format for people lists of a fleet of any size: the devices that need attention, and the longest lapses. */
export class Worst {
  readonly devices: Top<DeviceCompliance>;
  readonly lapses: Top<JointLapse>;

  constructor(limit: number) {
    this.devices = new Top(limit);
    this.lapses = new Top(limit);
  }

  add(page: readonly DeviceCompliance[]): void {
    for (const device of page) {
      this.devices.add(device, concernOf(device));
      for (const lapse of jointLapses(device)) this.lapses.add(lapse, lapse.lapsedMs);
    }
  }
}

/** Any lapse ranks above any share of time that was not held. */
function concernOf({ lapses, locks, denominatorMs, verdict }: DeviceCompliance): number {
  if (lapses.length > 0) return 2 + Math.max(...LOCK_NAMES.map((name) => locks[name].time?.lapsedMs ?? 0));
  const { time } = locks.sandbox;
  if (time) return 1 - time.heldMs / (denominatorMs || 1);
  return verdict === 'compliant' ? 0 : 1;
}

function jointLapses({ id, hostname, owner, lapses }: DeviceCompliance): JointLapse[] {
  const joint = new Map<string, JointLapse>();
  for (const { lock, cause, ...lapse } of lapses) {
    const key = `${lapse.from} ${lapse.to} ${lapse.state}`;
    const entry = joint.get(key) ?? { ...lapse, device: { id, hostname, owner }, locks: [], causes: [] };
    if (!entry.locks.includes(lock)) entry.locks.push(lock);
    if (!entry.causes.includes(cause)) entry.causes.push(cause);
    joint.set(key, entry);
  }
  return [...joint.values()];
}
