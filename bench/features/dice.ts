// Seeded choices, so that a seed gives the same organisation on every run.
import { createHash } from 'node:crypto';

export class Dice {
  private rolls = 0;

  constructor(private readonly seed: string) {}

  /** From 0 up to 1. */
  roll(): number {
    return (
      createHash('sha256')
        .update(`${this.seed} ${this.rolls++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  pick<T>(items: readonly T[]): T {
    return items[Math.floor(this.roll() * items.length)] as T;
  }

  /** From 1 to `most`, by Zipf's law: a few are common, and most are rare. */
  rank(most: number): number {
    return Math.floor((most + 1) ** this.roll());
  }
}

export function times<T>(length: number, make: (index: number) => T): T[] {
  return Array.from({ length }, (_, index) => make(index));
}
