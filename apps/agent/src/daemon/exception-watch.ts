import type { LeasedException, Trust } from '@lockstep/trust';
import { exchange } from '../exceptions/exchange.js';
import type { Root } from '../host/root.js';
import { atNextExpiry, readExceptionRecord } from '../state/exceptions-in-force.js';
import { log } from './log.js';
import { SerialTask } from './pacing.js';

/** So that a record which cannot be written does not make the daemon spin. */
const RETRY_MS = 5000;

/** The daemon's side of exceptions: it wakes at each expiry, and keeps the server and the askers informed. */
export class ExceptionWatch {
  private readonly exchanging: SerialTask;
  private trust: Trust | null = null;
  private live: LeasedException[] = [];
  private cancelTimer = (): void => {};
  private lastWokenFor = '';

  constructor(
    private readonly root: Root,
    signal: AbortSignal,
    private readonly onExpiry: () => void,
    onError: (error: unknown) => void,
  ) {
    this.exchanging = new SerialTask(
      async () => (signal.aborted ? undefined : exchange(root, this.trust, signal)),
      onError,
    );
  }

  /** After each installation. Returns whether the exceptions changed. */
  follow(trust: Trust | null): boolean {
    const [before, live] = [this.live, (trust && readExceptionRecord(this.root)?.live) ?? []];
    [this.trust, this.live] = [trust, live];
    const [ended, begun] = [without(before, live), without(live, before)];
    for (const { kind, value } of ended)
      log('info', 'exception-ended', `The exception for ${kind} ${value} has ended.`);
    for (const { kind, value, expiresAt } of begun)
      log('info', 'exception-begun', `The exception for ${kind} ${value} holds until ${expiresAt}.`);
    this.cancelTimer();
    const listed = JSON.stringify(live);
    if (trust) {
      this.cancelTimer = atNextExpiry(this.root, trust, live, () => {
        setTimeout(this.onExpiry, this.lastWokenFor === listed ? RETRY_MS : 0).unref();
        this.lastWokenFor = listed;
      });
    }
    this.exchanging.request();
    return ended.length + begun.length > 0;
  }

  async stop(): Promise<void> {
    this.cancelTimer();
    await this.exchanging.idle();
  }
}

function without(list: LeasedException[], others: LeasedException[]): LeasedException[] {
  return list.filter(({ id }) => !others.some((other) => other.id === id));
}
