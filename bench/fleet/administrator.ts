// Times an administrator's calls, in a process that the simulated devices cannot hold up.
import { setTimeout as delay } from 'node:timers/promises';
import {
  Client,
  deviceRoutes,
  policyRoutes,
  serverRoutes,
  type Connection,
  type Route,
} from '@lockstep/protocol';
import * as z from 'zod';
import { offer } from './remote.js';

const PAUSE_MS = 50;
/** A call that fails counts as one that timed out. */
const FAILED_MS = 60_000;

/** Replies differ from release to release. A refusal still fails the call. */
function unchecked<R extends Route>(route: R): Omit<R, 'response'> & { response: z.ZodUnknown } {
  return { ...route, response: z.unknown() };
}

export class Administrator {
  private calls: (() => Promise<unknown>)[] = [];
  private timing: Promise<number[]> | undefined;
  private stopped = false;

  /** Makes each call once. */
  async prepare(connection: Connection, device: string): Promise<void> {
    const client = new Client(connection);
    this.calls = [
      () => client.call(unchecked(serverRoutes.session), {}),
      () => client.call(unchecked(deviceRoutes.list), { query: { limit: 50 } }),
      () => client.call(unchecked(policyRoutes.list), {}),
      () => client.call(unchecked(deviceRoutes.show), { params: { id: device } }),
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
      const failed = await this.calls[times.length % this.calls.length]?.().then(
        () => false,
        (error: unknown) => (console.error(`An admin call failed: ${String(error)}`), true),
      );
      times.push(failed ? FAILED_MS : performance.now() - started);
      await delay(PAUSE_MS);
    }
    return times;
  }
}

offer(new Administrator());
