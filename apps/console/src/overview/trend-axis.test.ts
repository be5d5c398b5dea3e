import { expect, test } from 'vitest';
import { pointsOf } from './trend-axis.js';

test('only steps without a sample break the line', () => {
  const verdicts = { compliant: 1, 'non-compliant': 0, exempt: 0, unknown: 0 };
  const samples = [0, 19, 20, 40].map((minute) => ({
    at: new Date(minute * 60_000).toISOString(),
    verdicts,
  }));
  expect(pointsOf({ stepSeconds: 600, samples }).map(({ compliant }) => compliant)).toEqual([
    1,
    1,
    1,
    undefined,
    1,
  ]);
});
