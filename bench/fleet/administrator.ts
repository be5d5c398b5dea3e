// Times an administrator's calls, in a process that the simulated devices cannot hold up.
import { setTimeout as delay } from 'node:timers/promises';
import { Client, deviceRoutes, policyRoutes, serverRoutes, type Connection } from '@lockstep/protocol';
import { offer } from './remote.js';

const PAUSE_MS = 50;

export class Administrator {
  private calls: (() => Promise<unknown>)[] = [];
  private timing: Promise<number[]> | undefined;
  private stopped = false;

  /** Makes each call once. */
  async prepare(connection: Connection, device: string): Promise<void> {
    const client = new Client(connection);
    this.calls = [
      () => client.call(serverRoutes.session, {}),
      () => client.call(deviceRoutes.list, { query: { limit: 50 } }),
      () => client.call(policyRoutes.list, {}),
      () => client.call(deviceRoutes.show, { params: { id: device } }),
    ];
    for (const call of this.calls) await call();
  }

  start(): void {
    this.stopped = false;
    this.timing = this.time();
  }

  /** How long each call took since `start`. */
  async stop(): Promise<number[]> {
    this.stopped = true;
    return (await this.timing) ?? [];
  }

  private async time(): Promise<number[]> {
    const times: number[] = [];
    while (!this.stopped) {
      const started = performance.now();
      await this.calls[times.length % this.calls.length]?.();
      times.push(performance.now() - started);
      await delay(PAUSE_MS);
    }
    return times;
  }
}

offer(new Administrator());
