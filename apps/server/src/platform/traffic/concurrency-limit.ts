import { overloaded } from '../api-problem.js';

const RETRY_SECONDS = 5;

/**
 * Lets `width` calls run at once, and `capacity` more wait in order. Any further call gets a 503, whose message
 * names `what`.
 */
export class ConcurrencyLimit {
  private running = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly what: string,
    private readonly width: number,
    private readonly capacity: number,
  ) {}

  async run<T>(call: () => T | Promise<T>): Promise<T> {
    if (this.running < this.width) this.running++;
    else if (this.waiting.length < this.capacity) await new Promise<void>((go) => this.waiting.push(go));
    else throw overloaded(this.what, RETRY_SECONDS);
    try {
      return await call();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.running--;
    }
  }
}
