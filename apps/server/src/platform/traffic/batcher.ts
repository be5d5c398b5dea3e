import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises';
import { isOutage } from '../database/database.js';
import { overloaded } from '../api-problem.js';
import { inSlices, precedence, SLICE } from './precedence.js';

/**
 * How much longer the next batch waits for each extra question in the last one. A lone caller therefore never
 * waits.
 */
const LINGER_STEP_MS = 100;
const RETRY_SECONDS = 5;
const LATE_RETRY_SECONDS = 10;

export interface BatchRules<Q> {
  /** What waits, for the message of a 503. */
  what: string;
  /** The most weight in a batch, which always takes at least one question. */
  size: number;
  /** The most weight that may wait. */
  capacity: number;
  /** 1 by default. */
  weightOf?: (question: Q) => number;
  /** Questions with one key go in separate batches, in order. */
  keyOf?: (question: Q) => string;
  /** The longest wait for a batch to fill, when questions keep arriving together. */
  lingerMs?: number;
}

export interface Caller {
  /** Whether it has left, or is about to give up. */
  isLate(): boolean;
}

interface Asked<Q, A> {
  question: Q;
  caller: Caller | undefined;
  weight: number;
  resolve: (answer: A) => void;
  reject: (error: unknown) => void;
}

/**
 * Gathers many callers' questions into batches, and works on one batch at a time, so with one database connection.
 * The work starts after each of its questions was asked. Do not ask inside a transaction: the work would join it.
 */
export class Batcher<Q, A> {
  private readonly waiting: Asked<Q, A>[] = [];
  private weight = 0;
  private working = false;
  private dueAt = 0;

  /** `work` gives an answer for each question, in order. When it fails, it must have changed nothing. */
  constructor(
    private readonly work: (questions: Q[]) => Promise<A[]>,
    private readonly rules: BatchRules<Q>,
  ) {}

  /** A `caller` that is late when its turn comes gets a 503. It will ask again, so the work would be done twice. */
  ask(question: Q, caller?: Caller): Promise<A> {
    const { what, capacity, weightOf } = this.rules;
    const weight = weightOf?.(question) ?? 1;
    if (this.weight + weight > capacity) return Promise.reject(overloaded(what, RETRY_SECONDS));
    this.weight += weight;
    return new Promise((resolve, reject) => {
      this.waiting.push({ question, caller, weight, resolve, reject });
      if (!this.working) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    const { size, lingerMs = 0 } = this.rules;
    this.working = true;
    let handingOut = Promise.resolve();
    while (this.waiting.length > 0) {
      const restMs = this.weight < size ? this.dueAt - performance.now() : 0;
      await (restMs > 0 ? delay(restMs) : nextTurn());
      if (this.waiting.length > SLICE) await precedence.people.giveWay();
      const late = this.takeLate();
      if (late.length > 0) {
        await inSlices(late);
        continue;
      }
      const batch = this.take();
      const others = new Set(batch.map(({ question }) => question)).size - 1;
      this.dueAt = performance.now() + Math.min(lingerMs, others * LINGER_STEP_MS);
      // The next batch is worked on while this one's callers go on.
      const endings = await this.attempt(batch);
      await handingOut;
      handingOut = inSlices(endings);
    }
    this.working = false;
  }

  /** The oldest questions are first, so it stops at the first that is in time. */
  private takeLate(): (() => void)[] {
    const inTime = this.waiting.findIndex(({ caller }) => !caller?.isLate());
    const late = this.waiting.splice(0, inTime < 0 ? this.waiting.length : inTime);
    for (const { weight } of late) this.weight -= weight;
    return late.map((asked) => () => asked.reject(overloaded(this.rules.what, LATE_RETRY_SECONDS)));
  }

  private take(): Asked<Q, A>[] {
    const { size, keyOf } = this.rules;
    const [batch, repeats, keys] = [[] as Asked<Q, A>[], [] as Asked<Q, A>[], new Set<string>()];
    let weight = 0;
    for (const asked of this.waiting) {
      if (batch.length > 0 && weight + asked.weight > size) break;
      const key = keyOf?.(asked.question);
      if (key !== undefined && keys.has(key)) {
        repeats.push(asked);
        continue;
      }
      if (key !== undefined) keys.add(key);
      batch.push(asked);
      weight += asked.weight;
    }
    this.waiting.splice(0, batch.length + repeats.length, ...repeats);
    this.weight -= weight;
    return batch;
  }

  /** A batch that fails is halved until the question at fault stands alone. */
  private async attempt(batch: Asked<Q, A>[]): Promise<(() => void)[]> {
    try {
      const answers = await this.work(batch.map(({ question }) => question));
      return batch.map((asked, index) => () => asked.resolve(answers[index] as A));
    } catch (error) {
      if (batch.length === 1 || isOutage(error)) return batch.map((asked) => () => asked.reject(error));
      const half = batch.length >> 1;
      return [...(await this.attempt(batch.slice(0, half))), ...(await this.attempt(batch.slice(half)))];
    }
  }
}
