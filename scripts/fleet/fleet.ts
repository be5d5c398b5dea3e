// Many simulated devices in one process: `enroll` them, `start` the fleet, wait with `until`, then `stop` it.
// A fleet emits `device` with the device and what it did: `leased`, `reported` or `failed`.
// A device's `stop()` and `fleet.start([device])` are sleep and waking, and its `link.server` sends it to another
// address. profile.ts and toolkits.ts list the made-up settings and extensions. Devices with equal profiles share
// one evaluation of each revision.
import { EventEmitter } from 'node:events';
import { enrollmentRoutes, VERSION, type Client } from '@lockstep/protocol';
import type { Labels } from '@lockstep/model';
import { SimulatedDevice, type DeviceEvent } from './device.js';
import { Link } from './link.js';
import type { Profile } from './profile.js';

const ENROLLING_AT_ONCE = 8;

export class Fleet extends EventEmitter<{ device: [SimulatedDevice, DeviceEvent] }> {
  readonly devices: SimulatedDevice[] = [];
  private readonly ending = new AbortController();
  /** Aborted by `stop`, or with the error of a device that cannot go on. */
  readonly ended = this.ending.signal;
  private named = 0;

  /** `admin` makes the enrolment tokens, and its address is the one that devices call. */
  constructor(private readonly admin: Client) {
    super();
  }

  /** Enrols a device for each profile, in that order of hostnames. They do nothing more until `start`. */
  async enroll(
    profiles: readonly Profile[],
    labels: Labels = {},
    { ephemeral = false } = {},
  ): Promise<SimulatedDevice[]> {
    if (profiles.length === 0) return [];
    const body = { labels: { ...labels, simulated: 'true' }, uses: profiles.length, ephemeral };
    const { token } = await this.admin.call(enrollmentRoutes.create, { body });
    const [first, waiting] = [this.named + 1, profiles.entries()];
    this.named += profiles.length;
    const enrolled: SimulatedDevice[] = [];
    const work = async (): Promise<void> => {
      for (const [index, profile] of waiting)
        enrolled[index] = await this.enrollOne(first + index, profile, token);
    };
    await Promise.all(Array.from({ length: ENROLLING_AT_ONCE }, work));
    for (const device of enrolled) this.devices.push(device);
    return enrolled;
  }

  start(devices: readonly SimulatedDevice[] = this.devices): void {
    this.ended.throwIfAborted();
    for (const device of devices) device.run().catch((error: unknown) => this.ending.abort(error));
  }

  /** Resolves once each of `devices` has passed `test`, which is tried now and at each of its events. */
  until(devices: readonly SimulatedDevice[], test: (device: SimulatedDevice) => boolean): Promise<void> {
    const awaited = new Set(devices.filter((device) => !test(device)));
    return new Promise((resolve, reject) => {
      const settleIfDone = (): void => {
        if (awaited.size > 0 && !this.ended.aborted) return;
        this.off('device', look);
        this.ended.removeEventListener('abort', settleIfDone);
        if (this.ended.aborted) reject(this.ended.reason as Error);
        else resolve();
      };
      const look = (device: SimulatedDevice): void => {
        if (awaited.has(device) && test(device)) awaited.delete(device);
        settleIfDone();
      };
      this.on('device', look);
      this.ended.addEventListener('abort', settleIfDone);
      settleIfDone();
    });
  }

  async stop(): Promise<void> {
    this.ending.abort();
    await Promise.all(this.devices.map((device) => device.stop()));
  }

  private async enrollOne(number: number, profile: Profile, token: string): Promise<SimulatedDevice> {
    const digits = String(number).padStart(4, '0');
    const machine = {
      hostname: `sim-${digits}`,
      platform: profile.platform,
      agentVersion: VERSION,
      serial: `SIM${digits}`,
    };
    const link = await Link.create(this.admin.url, machine);
    const { id, trust } = await link.enroll(token, { signal: this.ended });
    const device: SimulatedDevice = new SimulatedDevice(id, link, trust, profile, (event) =>
      this.emit('device', device, event),
    );
    return device;
  }
}
