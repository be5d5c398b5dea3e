import { expect, test } from 'vitest';
import { isDue } from './proof-schedule.js';

const at = '2026-03-01T00:00:00.000Z';
const record = { format: 1 as const, at, subject: 'policy', setup: 'client', answers: null, proofs: [] };
const HOUR = 3_600_000;

test.each([
  ['nothing changed', 'policy', 'client', 23 * HOUR, false],
  ['a day has passed', 'policy', 'client', 24 * HOUR, true],
  ['the clock was set back', 'policy', 'client', -24 * HOUR, true],
  ['the policy changed', 'other', 'client', 0, true],
  ['the client changed', 'policy', 'other', HOUR, true],
  ['the client changed just after a proof', 'policy', 'other', 1000, false],
])('whether a proof is due when %s', (_, subject, setup, age, due) => {
  expect(isDue(record, subject, () => setup, Date.parse(at) + age)).toBe(due);
});
