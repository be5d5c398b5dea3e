import { expect, test } from 'vitest';
import { datedEntries } from './dating.js';
import { dateOf, dayOf } from './days.js';

const NOW = '2026-06-10T12:00:00.000Z';
const calendar = { nowMs: Date.parse(NOW), oldestDay: dayOf(Date.parse('2026-06-01')) };

test.each([
  [
    'a batch that waited keeps its times',
    '06-03T10:00',
    '06-03T09:10',
    '06-03T09:20',
    ['06-03T09:10', '06-03T09:20'],
  ],
  [
    'a clock that is ahead is set back',
    '12-24T10:00',
    '12-24T09:10',
    '12-24T09:20',
    ['06-10T11:10', '06-10T11:20'],
  ],
  [
    'one from before the enrolment is set forward',
    '01-01T10:00',
    '01-01T09:10',
    '01-01T09:20',
    ['06-10T11:10', '06-10T11:20'],
  ],
  [
    'a time in the future becomes now',
    '06-10T12:00',
    '11-01T00:00',
    '12-01T00:00',
    ['06-10T12:00', '06-10T12:00'],
  ],
  [
    'an entry stays within one day',
    '06-10T12:00',
    '01-01T00:00',
    '06-09T08:00',
    ['06-09T00:00', '06-09T08:00'],
  ],
  [
    'it does not start after its end',
    '06-10T12:00',
    '06-10T09:00',
    '06-09T08:00',
    ['06-09T08:00', '06-09T08:00'],
  ],
  ['one from before the retention is dropped', '06-10T12:00', '05-31T23:00', '05-31T23:59', null],
])('%s', (_, signed, first, last, expected) => {
  const time = (short: string) => `2026-${short}:00.000Z`;
  const given = { user: 'dev', count: 1, firstAt: time(first), lastAt: time(last) };
  const batch = {
    device: 'device',
    counter: 1,
    at: time(signed),
    counts: [{ ...given, kind: 'connect', target: 'a:1', outcome: 'blocked' } as const],
    sessions: [{ ...given, client: 'codex', version: null, policy: { name: 'base', revision: 1 } }],
    omitted: [{ ...given, at: given.lastAt }],
  };
  const { targets, sessions, omitted } = datedEntries(batch, new Date('2026-02-01'), calendar);
  const due = expected ? [expected.map(time)] : [];
  for (const entries of [targets, sessions])
    expect(entries.map(({ firstAt, lastAt }) => [firstAt.toISOString(), lastAt.toISOString()])).toEqual(due);
  expect([...targets, ...omitted].map(({ day }) => dateOf(day))).toEqual(
    [...due, ...due].map(([at]) => at?.slice(0, 10)),
  );
});
