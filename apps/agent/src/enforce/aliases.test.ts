import type { AliasDeny } from '@lockstep/targets';
import { expect, test } from 'vitest';
import { MOST_ALIASES, nextAliases } from './aliases.js';

const found = (user: string, count = 1) => ({
  user,
  aliases: Array.from({ length: count }, (_, n): AliasDeny => ({
    path: `/view/${user}/${n}`,
    forms: ['read'],
  })),
});
const before = nextAliases([], [found('dev'), found('ops')]);

test('an account that was not scanned keeps its denies, and one whose mount is gone loses them', () => {
  expect(nextAliases(before, [{ user: 'dev', aliases: undefined }, found('ops', 0)])).toEqual([before[0]]);
  expect(nextAliases(before, [])).toEqual(before);
});

test("the denies are bounded, and nobody crowds out another's", () => {
  expect(nextAliases([], [found('eve', 5000)])).toHaveLength(MOST_ALIASES.account);
  const kept = nextAliases(
    [],
    [...['a', 'b', 'c', 'd', 'e'].map((user) => found(user, 5000)), found('dev', 12)],
  );
  expect(kept).toHaveLength(MOST_ALIASES.device);
  expect(kept.filter(({ user }) => user === 'dev')).toHaveLength(12);
});
