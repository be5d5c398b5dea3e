// Which policy a device gets.
import type { Labels } from '@lockstep/model';

export interface Candidate {
  name: string;
  match: Labels;
  priority: number;
}

/** The one policy for a device: highest priority, then most labels matched, then lowest name. */
export function choosePolicy<T extends Candidate>(candidates: readonly T[], labels: Labels): T | null {
  const matching = candidates.filter(({ match }) =>
    Object.entries(match).every(([key, value]) => Object.hasOwn(labels, key) && labels[key] === value),
  );
  return matching.sort(byRank)[0] ?? null;
}

function byRank(a: Candidate, b: Candidate): number {
  const breadth = Object.keys(b.match).length - Object.keys(a.match).length;
  return b.priority - a.priority || breadth || (a.name < b.name ? -1 : 1);
}

/** The policies whose `match` is exactly the labels on the way here, and the ways on by key and then by value. */
interface Branch<T> {
  policies: T[];
  next: Map<string, Map<string, Branch<T>>>;
}

/** Policies in a tree of their labels, for asking about many devices. A question visits only the branches that fit. */
export class PolicyIndex<T extends Candidate> {
  readonly #root: Branch<T> = { policies: [], next: new Map() };

  constructor(candidates: Iterable<T>) {
    for (const candidate of candidates) {
      let branch = this.#root;
      for (const [key, value] of Object.entries(candidate.match).sort(([a], [b]) => (a < b ? -1 : 1))) {
        const byValue = branch.next.get(key) ?? new Map<string, Branch<T>>();
        branch.next.set(key, byValue);
        branch = byValue.get(value) ?? { policies: [], next: new Map() };
        byValue.set(value, branch);
      }
      branch.policies.push(candidate);
    }
  }

  /** The same answer as `choosePolicy`. */
  choose(labels: Labels): T | null {
    const [branches, entries] = [[this.#root], Object.entries(labels)];
    let best: T | null = null;
    // The loop also visits each branch that it adds.
    for (const { policies, next } of branches) {
      for (const policy of policies) if (!best || byRank(policy, best) < 0) best = policy;
      for (const [key, value] of entries) {
        const branch = next.get(key)?.get(value);
        if (branch) branches.push(branch);
      }
    }
    return best;
  }

  /** The policies that a device with these labels, and any others, could match. They are in no order. */
  compatibleWith(labels: Labels): T[] {
    const branches = [this.#root];
    for (const { next } of branches) {
      for (const [key, byValue] of next) {
        const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
        for (const branch of value === undefined ? byValue.values() : [byValue.get(value)])
          if (branch) branches.push(branch);
      }
    }
    return branches.flatMap(({ policies }) => policies);
  }
}
