import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assign, workOut, type ActiveRevisions } from './assignments.js';
import type { LivePolicy } from './policy.entity.js';

const name = fc.constantFrom('a', 'b', 'c', 'd');
const labels = fc.dictionary(
  fc.constantFrom('team', 'site', 'constructor'),
  fc.constantFrom('1', '2', '1 2'),
);
const policies = fc.uniqueArray(
  fc
    .record({ name, match: labels, priority: fc.nat(1), digest: fc.constantFrom('x', 'y', 'z') })
    .map((policy) => policy as LivePolicy),
  { selector: (policy) => policy.name, maxLength: 3 },
);
const actives: fc.Arbitrary<ActiveRevisions> = fc.record({
  live: policies,
  rollouts: fc
    .array(policies, { maxLength: 2 })
    .map((all) => all.map((each, id) => ({ id, policies: each }))),
  monitored: policies,
  leaving: fc.array(name, { maxLength: 1 }),
});

test('a shared answer is the one that each device would get alone, under rollouts and monitors too', () => {
  const devices = fc.array(fc.tuple(labels, fc.subarray([0, 1])), { minLength: 30, maxLength: 30 });
  fc.assert(
    fc.property(actives, devices, (active, fleet) => {
      for (const [own, movedBy] of fleet)
        expect(assign(active, own, movedBy)).toEqual(workOut(active, own, movedBy));
    }),
  );
});

test('devices that differ only in labels which no policy matches on share one answer', () => {
  const live = [{ name: 'a', match: { team: '1' }, priority: 0 } as unknown as LivePolicy];
  const active = { live, rollouts: [], monitored: [], leaving: [] };
  expect(assign(active, { team: '1', asset: '7' })).toBe(assign(active, { team: '1', asset: '8' }));
  expect(assign(active, { team: '1' }).assigned).toBe(live[0]);
  expect(assign(active, { team: '2' }).assigned).toBeNull();
});
