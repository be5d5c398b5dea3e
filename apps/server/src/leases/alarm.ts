/** A wait that `ring` ends early. A ring that comes before the wait is not lost. */
export class Alarm {
  private rung = false;
  private waiter: (() => void) | undefined;

  readonly ring = (): void => {
    this.rung = true;
    this.waiter?.();
  };

  /** True when it rang, false when the time ran out. */
  async wait(ms: number): Promise<boolean> {
    if (!this.rung) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.waiter = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    const { rung } = this;
    this.rung = false;
    return rung;
  }
}
