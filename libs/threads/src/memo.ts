/** Remembers answers for a time. Callers that ask at once share one call, and a failure is not remembered. */
export class Memo<T extends { outcome: string }> {
  private readonly entries = new Map<string, { value: Promise<T>; until: number; batch: object }>();

  constructor(
    private readonly lifeMs: number,
    private readonly now: () => Date,
  ) {}

  /** With `fresh`, only an answer from the same `batch` will do. Within a batch even a failure is shared. */
  async get(key: string, batch: object, fresh: boolean, load: () => Promise<T>): Promise<T> {
    const now = this.now().getTime();
    const known = this.entries.get(key);
    if (known && (known.batch === batch || (!fresh && now < known.until))) return known.value;
    const entry = { value: load(), until: now + this.lifeMs, batch };
    this.entries.set(key, entry);
    let kept = false;
    try {
      const value = await entry.value;
      kept = value.outcome === 'ok';
      return value;
    } finally {
      if (!kept) entry.until = -Infinity;
    }
  }

  prune(): void {
    const now = this.now().getTime();
    // The second test is for a clock that was set back.
    for (const [key, { until }] of this.entries)
      if (until <= now || until > now + this.lifeMs) this.entries.delete(key);
  }
}
