// The evaluator against the real client, on generated settings.
import { mapLocks } from '@lockstep/model';
import { describe, expect, test } from 'vitest';
import { compare, type Observation, type Verdicts } from './differential/compare.js';
import { generateCase } from './differential/generate.js';
import { readCases } from './differential/journal.js';
import { observer } from './differential/observe.js';
import { howToReplay, OPTIONS } from './differential/options.js';

/** A share of fewer cases says little. */
const ENOUGH_FOR_SHARES = 40;
const MOST_UNKNOWN = 0.03;
const FEWEST_SANDBOXED = 0.6;

const { count, seed, journal, replay } = OPTIONS;
const cases = replay
  ? readCases(replay, 'probes')
  : Array.from({ length: count }, (_, index) => generateCase(`${seed}-${index}`));
const observe = observer(journal);
const results: (Verdicts & { observation: Observation })[] = [];

const differences = ({ probes }) =>
  probes.filter(({ verdict }) => verdict === 'differs' || verdict === 'dangerous');
const wronglyHeld = ({ locks }) => locks.filter(({ held, defeatedBy }) => held && defeatedBy.length > 0);

test.for(cases)('the evaluator agrees with the client on $id', async (each, { onTestFailed }) => {
  onTestFailed(() => console.error(howToReplay(each)));
  const observation = await observe(each);
  const verdicts = compare(observation);
  results.push({ ...verdicts, observation });
  expect.soft(differences(verdicts)).toEqual([]);
  expect.soft(wronglyHeld(verdicts)).toEqual([]);
});

test('the cases test something, and unknown is rare', () => {
  const observations = results.map(({ observation }) => observation);
  const verdicts = results.flatMap(({ probes }) => probes).map(({ verdict }) => verdict);
  const total = (wanted) => verdicts.filter((verdict) => verdict === wanted).length;
  const locks = results.flatMap((result) => result.locks);
  const figures = {
    cases: observations.length,
    sandboxed: observations.filter(({ probes }) => probes[0].observed === 'sandboxed').length,
    probes: verdicts.length,
    ...Object.fromEntries(['agrees', 'unknown', 'differs', 'dangerous'].map((name) => [name, total(name)])),
    locksHeld: locks.filter(({ held }) => held).length,
    locksDefeated: locks.filter(({ defeatedBy }) => defeatedBy.length > 0).length,
    locksWronglyHeld: wronglyHeld({ locks }).length,
  };
  console.log(figures);
  // A file to replay may hold only cases of extensions.
  if (cases.length === 0) return;
  expect(total('agrees')).toBeGreaterThan(0);
  if (cases.length < ENOUGH_FOR_SHARES) return;
  expect(total('unknown') / figures.probes).toBeLessThanOrEqual(MOST_UNKNOWN);
  expect(figures.sandboxed / figures.cases).toBeGreaterThanOrEqual(FEWEST_SANDBOXED);
  expect(figures.locksHeld).toBeGreaterThan(0);
  expect(figures.locksDefeated).toBeGreaterThan(0);
});

describe('the comparison', () => {
  const filesystem = { denyRead: ['/srv/data'], allowManagedReadPathsOnly: true };
  const managed = { sandbox: { enabled: true, filesystem } };
  const user = { sandbox: { filesystem: { allowWrite: ['/srv/data'] } } };
  const probe = { kind: 'read', target: '/srv/data/key' } as const;

  test('fails an evaluator that overlooks what reopens a path', async () => {
    const seen = await observer()({ id: 'reopened', files: { managed, user }, probes: [probe] });
    expect(differences(compare(seen))).toEqual([]);
    expect(differences(compare({ ...seen, files: { managed } }))).toMatchObject([{ verdict: 'dangerous' }]);

    const trusting = () => ({ locks: mapLocks(() => ({ state: 'held', basis: 'enforced', reason: '' })) });
    expect(wronglyHeld(compare(seen))).toEqual([]);
    expect(wronglyHeld(compare(seen, trusting))).toMatchObject([
      { lock: 'readPaths' },
      { lock: 'readPaths' },
    ]);
  });

  test.each([
    ['a link', /"linkTo"/],
    ['a second mount', /"secondMounts":\{"/],
    ['a worktree', /"gitdir: /],
    ['a subfolder', /"startIn":"[^"]*\/pkg"/],
    [
      'a wrong type outside sandbox',
      /"(model|verbose|statusLine|cleanupPeriodDays|hooks)":(\[|null|true|1\b)/,
    ],
  ])('is given cases with %s', (_, sign) => {
    const texts = Array.from({ length: 200 }, (_, index) => JSON.stringify(generateCase(`mix-${index}`)));
    expect(texts.filter((text) => sign.test(text)).length).toBeGreaterThan(5);
  });

  test('gets the same case from the same seed, and another from another', () => {
    expect(generateCase('a-0')).toEqual(generateCase('a-0'));
    expect(generateCase('a-0').files).not.toEqual(generateCase('b-0').files);
  });
});
