import type { PolicyRef } from '@lockstep/model';
import type { RevisionTime } from '@lockstep/protocol';
import { isoSpan, type Span } from '../history/window.js';

type Sum = PolicyRef & Span & { deviceMs: number; devices: number };

/** Adds up the times of each revision, over devices on the server and over pages in a report. */
export class RevisionTimes {
  /** A rollback has the digest of another revision. */
  private readonly byDigest = new Map<string, Sum[]>();
  private readonly sums: Sum[] = [];

  get all(): RevisionTime[] {
    return this.withDevices.map(({ name, revision, digest, from, to, deviceMs }) => ({
      name,
      revision,
      digest,
      from,
      to,
      deviceMs,
    }));
  }

  /** With the number of calls of `addDevice`. */
  get withDevices(): (RevisionTime & { devices: number })[] {
    return this.sums.map((sum) => ({ ...sum, ...isoSpan(sum) }));
  }

  add(policy: PolicyRef, from: number, to: number, deviceMs: number): void {
    const sum = this.of(policy);
    sum.from = Math.min(sum.from, from);
    sum.to = Math.max(sum.to, to);
    sum.deviceMs += deviceMs;
  }

  addDevice(policy: PolicyRef): void {
    this.of(policy).devices++;
  }

  private of({ name, revision, digest }: PolicyRef): Sum {
    const alike = this.byDigest.get(digest) ?? [];
    for (const sum of alike) if (sum.revision === revision && sum.name === name) return sum;
    const sum = { name, revision, digest, devices: 0, from: Infinity, to: -Infinity, deviceMs: 0 };
    this.byDigest.set(digest, [...alike, sum]);
    this.sums.push(sum);
    return sum;
  }
}
