import { choosePolicy } from '@lockstep/policy';
import type { Labels } from '@lockstep/model';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { judge, type Version } from './transition.js';

/** `hosts` is how many hosts it allows, so a higher number is a looser policy. */
function version(name: string, hosts: number, match: Labels, priority: number): Version & { hosts: number } {
  const allowedDomains = Array.from({ length: hosts }, (_, index) => `h${index}.example.com`);
  const settings = { sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, allowedDomains } } };
  const digest = JSON.stringify([name, hosts, match, priority]);
  return {
    name,
    hosts,
    digest,
    match,
    priority,
    settings,
    extends: null,
    hardening: 'none',
    additions: [],
    tests: [],
  };
}

const options = (key: string): Labels[] => [{}, { [key]: '1' }, { [key]: '2' }];
const DEVICES = options('a').flatMap((a) => options('b').map((b) => ({ ...a, ...b })));
const some = (maxLength: number) =>
  fc.uniqueArray(
    fc
      .tuple(fc.constantFrom('p', 'q', 'r'), fc.nat(2), fc.constantFrom(...DEVICES), fc.nat(1))
      .map((parts) => version(...parts)),
    { maxLength, selector: ({ name }) => name },
  );
const over = <T extends Version>(base: T[], newer: T[]) => [
  ...base.filter(({ name }) => !newer.some((each) => each.name === name)),
  ...newer,
];

test('what passes unapproved leaves no device looser, whatever its labels and whether a rollout moved it', () => {
  let passed = 0;
  fc.assert(
    fc.property(
      some(3),
      some(1),
      some(1),
      fc.boolean(),
      fc.boolean(),
      (live, rolling, revised, ending, staged) => {
        // A publish that touches a rollout's policy either ends the rollout or is refused.
        fc.pre(ending || rolling[0]?.name !== revised[0]?.name);
        const rollouts = [{ policies: rolling, ending }];
        if (judge({ live, rollouts, revised, removed: [], staged }).concerns.length > 0) return;
        passed += revised.length;
        for (const labels of DEVICES) {
          for (const moved of [[], rolling]) {
            const from = choosePolicy(over(live, moved), labels);
            for (const reached of staged ? [[], revised] : [revised]) {
              const to = choosePolicy(over(over(live, ending ? [] : moved), reached), labels);
              expect(from && to ? to.hosts <= from.hosts : from === to).toBe(true);
            }
          }
        }
      },
    ),
    { seed: 5, numRuns: 500 },
  );
  expect(passed).toBeGreaterThan(10);
});
