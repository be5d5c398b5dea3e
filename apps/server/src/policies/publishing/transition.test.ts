import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inputsOf, snapshotOf } from './policy-snapshots.js';
import { bruteForce, over, samples, transitions, version, type Sample } from './transition.fixture.js';
import { judge, reachOf, SEARCH_LIMITS, type Transition } from './transition.js';

/** As the gate does it: among only the policies that bear on the change. */
const judged = (transition: Transition<Sample>, limits = SEARCH_LIMITS) =>
  judge({ ...transition, live: reachOf<Sample>(transition).live }, limits);

test('it finds the moves that trying every device finds, so nothing that loosens passes unapproved', () => {
  const seen = { passed: 0, moves: 0 };
  fc.assert(
    fc.property(transitions, (transition) => {
      const [{ concerns, moves, complete }, expected] = [judged(transition), bruteForce(transition)];
      expect(moves.map(({ from, to }) => `${from} ${to}`).sort()).toEqual(expected.moves);
      expect({ waits: concerns.length > 0, complete }).toEqual({ waits: expected.waits, complete: true });
      expect(expected.leavesLooser && concerns.length === 0).toBe(false);
      seen.moves += moves.length;
      if (concerns.length === 0) seen.passed += transition.revised.length;
    }),
    { seed: 5, numRuns: 400 },
  );
  expect(seen.passed).toBeGreaterThan(10);
  expect(seen.moves).toBeGreaterThan(200);
});

test('a search that stops at any limit makes the change wait, and one that does not has found every move', () => {
  const limits = fc.oneof(
    fc.record({ rollouts: fc.nat(1) }),
    fc.record({ listed: fc.nat(1) }),
    fc.record({ pairs: fc.nat(6) }),
    fc.record({ comparisons: fc.integer({ min: -14, max: -6 }) }),
  );
  let stopped = 0;
  fc.assert(
    fc.property(transitions, limits, (transition, limit) => {
      const { concerns, moves, complete } = judged(transition, { ...SEARCH_LIMITS, ...limit });
      const hasAll = moves.length === bruteForce(transition).moves.length;
      expect(complete ? hasAll : concerns.length > moves.length).toBe(true);
      stopped += Number(!complete);
    }),
    { seed: 6, numRuns: 150 },
  );
  expect(stopped).toBeGreaterThan(30);
});

test('while the fingerprint of a waiting change stays the same, so does its judgement, whatever else changes', () => {
  const snapshot = (live: Sample[]) =>
    snapshotOf({
      live: live.map((policy) => ({ ...policy, revision: 1, textHash: policy.digest })),
      open: [],
      monitored: [],
      requireProof: false,
    });
  const seen = { same: 0, moved: 0 };
  fc.assert(
    fc.property(transitions, samples(1), samples(1), (transition, published, deleted) => {
      const { live, revised, removed } = transition;
      const written = [...revised, ...live.filter(({ name }) => removed.includes(name))];
      const ending = transition.rollouts.flatMap((rollout) => (rollout.ending ? rollout.policies : []));
      const inputs = inputsOf(live, [...written, ...ending], reachOf(transition).selectors);
      const later = over(live, published).filter(({ name }) => name !== deleted[0]?.name);
      const isSame = snapshot(live).fingerprint(inputs) === snapshot(later).fingerprint(inputs);
      const [then, now] = [bruteForce(transition), bruteForce({ ...transition, live: later })];
      const isUnchanged = now.waits === then.waits && now.moves.join() === then.moves.join();
      expect(isSame && !isUnchanged).toBe(false);
      if (isSame && published.length > 0 && inputs.selectors.length > 0) seen.same++;
      if (now.moves.join() !== then.moves.join()) seen.moved++;
    }),
    { seed: 7, numRuns: 1000 },
  );
  expect(seen.same).toBeGreaterThan(10);
  expect(seen.moved).toBeGreaterThan(50);
});

test('ending a rollout that tightens waits, though only another rollout gives that policy any device', () => {
  const live = [version('everyone', [], {}, 2), version('lab', ['x'], { site: 'lab' }, 1)];
  const ending = { policies: [version('lab', [], { site: 'lab' }, 1)], ending: true };
  const yielding = { policies: [version('everyone', [], {}, 0)], ending: false };
  const abort = { live, revised: [], removed: [], staged: false };
  expect(judged({ ...abort, rollouts: [ending] }).concerns).toEqual([]);
  expect(judged({ ...abort, rollouts: [ending, yielding] }).concerns).toMatchObject([
    { message: 'A device labelled site=lab would move from lab to another revision of it.' },
  ]);
});

const teams = (count: number, label: string, hostsOf: (n: number) => string[]): Sample[] =>
  Array.from({ length: count }, (_, n) => version(`team${n}`, hostsOf(n), { [label]: `t${n}` }));

const regrouping = (live: Sample[], revised: Sample[]) =>
  judge({ live: [version('base', [], {}), ...live], rollouts: [], revised, removed: [], staged: false });

test('when every policy could take devices from every other, it lists moves from and to each, and each new match', () => {
  const own = (n: number): string[] => [`h${n}`];
  const { concerns, moves, complete } = regrouping(teams(60, 'team', own), teams(60, 'unit', own));
  const distinct = (end: 'from' | 'to'): number => new Set(moves.map((move) => move[end])).size;
  expect([distinct('from'), distinct('to'), complete]).toEqual([61, 60, false]);
  expect(moves.length).toBeLessThanOrEqual(SEARCH_LIMITS.listed + 2 * 60);
  const rematched = concerns.filter(({ diff }) => diff?.changes.some(({ key }) => key === 'match'));
  expect(rematched).toHaveLength(60);
  expect(concerns[60]?.message).toMatch(/^Devices could move between more policies than are listed/);
});

test('one policy that takes devices from many shows every move, and the worst though it comes last', () => {
  const strict = version('strict', [], { team: 'last' });
  const live = [...teams(60, 'team', () => ['x']), strict];
  const { concerns, moves, complete } = regrouping(live, [version('lab', ['x', 'y'], { site: 'lab' }, 1)]);
  expect([moves.length, complete]).toEqual([62, true]);
  expect(concerns.at(-1)).toMatchObject({
    message: expect.stringContaining('would move from strict to lab') as string,
    diff: { changes: [{ entry: 'x.example.com' }, { entry: 'y.example.com' }] },
  });
});

test('thousands of moves between policies that are alike need no approval, and one that loosens among them does', () => {
  const [before, after] = [teams(100, 'team', () => []), teams(100, 'unit', () => [])];
  expect(regrouping(before, after)).toEqual({ concerns: [], moves: [], complete: true });
  const strict = version('strict', [], { team: 'last' });
  const [base, ...rest] = [version('base', ['x'], {}), ...teams(100, 'team', () => ['x'])];
  const live = [base, ...rest, strict];
  const revised = [version('team99', ['x'], { site: 'lab' }, 1)];
  expect(judge({ live, rollouts: [], revised, removed: [], staged: false }).moves).toEqual([
    { from: strict.digest, to: revised[0]!.digest },
  ]);
});
