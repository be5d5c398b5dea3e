/** Work that runs one at a time. Asking during a run causes exactly one more, so no change is missed. */
export class Chore {
  private running: Promise<void> | null = null;
  private wanted = false;

  constructor(
    private readonly work: () => Promise<unknown>,
    private readonly onError: (error: unknown) => void,
  ) {}

  request(): void {
    this.wanted = true;
    this.running ??= this.drain();
  }

  /** Resolves once nothing runs. */
  async idle(): Promise<void> {
    await this.running;
  }

  private async drain(): Promise<void> {
    while (this.wanted) {
      this.wanted = false;
      await this.work().catch(this.onError);
    }
    this.running = null;
  }
}
