// Judges a change by the policies that a device could move between.
import { diffPolicies } from '@lockstep/policy';
import type { Widening } from '@lockstep/protocol';
import type { PolicyContent } from '@lockstep/model';
import type { DiffOptions } from '@lockstep/targets';

export function opensAnything(before: PolicyContent | null, after: PolicyContent): boolean {
  const { changes } = diffPolicies(before, after, { examples: false });
  return changes.some(({ direction, runsCode }) => direction === 'widens' || runsCode);
}

/** Why a device that goes from one policy to another may end up looser. Null is no policy. */
export function moveConcerns(
  who: string,
  from: PolicyContent | null,
  to: PolicyContent | null,
  options?: DiffOptions,
): Widening[] {
  if (!to) {
    return from
      ? [{ message: `${who} would leave ${from.name} for no policy, and get no more changes.` }]
      : [];
  }
  if (!from) {
    // A device keeps its installed policy when none is assigned, so it may still hold a stricter one.
    const message = `${who} with no policy would get ${to.name}, in place of whatever is installed.`;
    return [{ message, diff: diffPolicies(null, to, options) }];
  }
  const [before, after] = [onDevice(from), onDevice(to)];
  if (!opensAnything(before, after)) return [];
  const target = to.name === from.name ? 'another revision of it' : to.name;
  return [
    {
      message: `${who} would move from ${from.name} to ${target}.`,
      diff: diffPolicies(before, after, options),
    },
  ];
}

/** Tells whether `moveConcerns` would find any, for many moves. Policies that do the same on a device count as one. */
export class MoveJudge {
  readonly #numbers = new Map<PolicyContent | string, number>();
  readonly #answers = new Map<string, boolean>();

  /** How many diffs it has made. */
  get comparisons(): number {
    return this.#answers.size;
  }

  loosens(from: PolicyContent | null, to: PolicyContent | null): boolean {
    if (!from || !to) return from !== to;
    const pair = `${this.#numberOf(from)} ${this.#numberOf(to)}`;
    const answer = this.#answers.get(pair) ?? opensAnything(onDevice(from), onDevice(to));
    this.#answers.set(pair, answer);
    return answer;
  }

  #numberOf(policy: PolicyContent): number {
    let number = this.#numbers.get(policy);
    if (number === undefined) {
      const effect = JSON.stringify({ ...onDevice(policy), digest: undefined });
      number = this.#numbers.get(effect) ?? this.#numbers.size;
      this.#numbers.set(effect, number).set(policy, number);
    }
    return number;
  }
}

/** Without what only names, places or tests the policy. */
function onDevice(policy: PolicyContent): PolicyContent {
  return { ...policy, name: '', extends: null, match: {}, priority: 0, tests: [] };
}
