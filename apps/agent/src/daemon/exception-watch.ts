import type { LeasedException, Trust } from '@lockstep/trust';
import { exchange } from '../exceptions/exchange.js';
import type { Root } from '../host/root.js';
import { atNextExpiry, readRecord } from '../state/exceptions-in-force.js';
import { log } from './log.js';
import { Chore } from './pacing.js';

/** So that a record which cannot be written does not make the daemon spin. */
const RETRY_MS = 5000;

/** The daemon's side of exceptions: it wakes at each expiry, and keeps the server and the askers informed. */
export class ExceptionWatch {
  private readonly tell: Chore;
  private trust: Trust | null = null;
  private live: LeasedException[] = [];
  private callOff = (): void => {};
  private woken = '';

  constructor(
    private readonly root: Root,
    signal: AbortSignal,
    private readonly onExpiry: () => void,
    onError: (error: unknown) => void,
  ) {
    this.tell = new Chore(
      async () => (signal.aborted ? undefined : exchange(root, this.trust, signal)),
      onError,
    );
  }

  /** After each installation. Returns whether the exceptions changed. */
  follow(trust: Trust | null): boolean {
    const [before, live] = [this.live, (trust && readRecord(this.root)?.live) ?? []];
    [this.trust, this.live] = [trust, live];
    const [ended, begun] = [without(before, live), without(live, before)];
    for (const { kind, value } of ended)
      log('info', 'exception-ended', `The exception for ${kind} ${value} has ended.`);
    for (const { kind, value, expiresAt } of begun)
      log('info', 'exception-begun', `The exception for ${kind} ${value} holds until ${expiresAt}.`);
    this.callOff();
    const listed = JSON.stringify(live);
    if (trust) {
      this.callOff = atNextExpiry(this.root, trust, live, () => {
        setTimeout(this.onExpiry, this.woken === listed ? RETRY_MS : 0).unref();
        this.woken = listed;
      });
    }
    this.tell.request();
    return ended.length + begun.length > 0;
  }

  async stop(): Promise<void> {
    this.callOff();
    await this.tell.idle();
  }
}

function without(list: LeasedException[], others: LeasedException[]): LeasedException[] {
  return list.filter(({ id }) => !others.some((other) => other.id === id));
}
