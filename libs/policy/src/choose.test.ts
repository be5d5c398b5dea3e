import fc from 'fast-check';
import { expect, test } from 'vitest';
import { choosePolicy, PolicyIndex } from './choose.js';

const labels = fc.dictionary(fc.constantFrom('a', 'b', 'c', 'constructor'), fc.constantFrom('1', '2'));
const policies = fc.uniqueArray(fc.record({ name: fc.string(), match: labels, priority: fc.nat(2) }), {
  selector: ({ name }) => name,
});

test('the index gives the answers that looking at every policy gives', () => {
  fc.assert(
    fc.property(policies, labels, (all, device) => {
      const index = new PolicyIndex(all);
      expect(index.choose(device)).toBe(choosePolicy(all, device));
      const compatible = all.filter((each) => choosePolicy([each], { ...each.match, ...device }));
      expect(index.compatibleWith(device).sort((a, b) => all.indexOf(a) - all.indexOf(b))).toEqual(
        compatible,
      );
    }),
    { seed: 3, numRuns: 500 },
  );
});
