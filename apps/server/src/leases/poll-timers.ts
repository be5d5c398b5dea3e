const TICK_MS = 500;
const LONG_WAIT_MS = 5000;

/**
 * Ends long waits together, each up to half a second early. The polls then come back together, and share their
 * queries. Waking for one poll at a time costs more.
 */
export class Ticks {
  private readonly due = new Map<number, { timer: NodeJS.Timeout; listeners: Set<() => void> }>();

  /** Calls `listener` within `ms`, unless the returned function is called first. */
  within(ms: number, listener: () => void): () => void {
    const now = performance.now();
    const at = ms < LONG_WAIT_MS ? now + ms : Math.floor((now + ms) / TICK_MS) * TICK_MS;
    const tick = this.due.get(at) ?? {
      timer: setTimeout(() => this.end(at), at - now),
      listeners: new Set(),
    };
    this.due.set(at, tick);
    tick.listeners.add(listener);
    return () => {
      if (!tick.listeners.delete(listener) || tick.listeners.size > 0) return;
      clearTimeout(tick.timer);
      this.due.delete(at);
    };
  }

  private end(at: number): void {
    const listeners = this.due.get(at)?.listeners ?? [];
    this.due.delete(at);
    for (const listener of listeners) listener();
  }
}

/** A wait that `ring` ends early. A ring that comes before the wait is not lost. */
export class Alarm {
  private rung = false;
  private waiter: (() => void) | undefined;

  constructor(private readonly ticks: Ticks) {}

  readonly ring = (): void => {
    this.rung = true;
    this.waiter?.();
  };

  /** True when it rang, false when the time ran out. */
  async wait(ms: number): Promise<boolean> {
    if (!this.rung) {
      let callOff = (): void => {};
      await new Promise<void>((resolve) => {
        this.waiter = resolve;
        callOff = this.ticks.within(ms, resolve);
      });
      callOff();
    }
    const { rung } = this;
    this.rung = false;
    return rung;
  }
}
