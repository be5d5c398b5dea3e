// Judges a change of policies for every device that there could be, and not only for today's.
import { isDeepStrictEqual } from 'node:util';
import { diffPolicies, PolicyIndex, type Candidate } from '@lockstep/policy';
import { labelsText, type Widening } from '@lockstep/protocol';
import type { Labels, PolicyContent } from '@lockstep/model';
import { moveConcerns, MoveJudge, opensAnything } from './device-moves.js';

/**
 * Where many policies change places at once, a device could move between any two, so the moves can number the square
 * of the policies. Past any of these limits some moves may go unlisted, and the change waits for approval.
 */
export const SEARCH_LIMITS = {
  /** A device may be in any combination of rollouts, and each is judged. */
  rollouts: 6,
  /**
   * Moves to a looser policy, each of which is shown with its diff. After so many, a move is listed only if it is the
   * first from its policy or the first to the other, so that harmless moves cannot crowd a policy out of sight.
   */
  listed: 50,
  /** Pairs of policies that a device might move between. */
  pairs: 400_000,
  /** Diffs of two policies' settings, on top of two for each policy. A change of one policy needs no more than those. */
  comparisons: 1000,
};

export type Version = PolicyContent & { digest: string };

export interface Transition<T extends Candidate = Version> {
  live: T[];
  /** The open rollouts. Devices that an `ending` one has moved lose its revisions. */
  rollouts: { policies: T[]; ending: boolean }[];
  revised: T[];
  removed: string[];
  /** The revisions reach only some devices at first. */
  staged: boolean;
}

export interface Judgement {
  concerns: Widening[];
  /** The digests of each move between policies that is among the concerns. */
  moves: { from: string | null; to: string | null }[];
  /** False if the search met a limit, so that there may be more moves. */
  complete: boolean;
}

/** What a judgement depends on. It is worked out from names, matches and priorities alone. */
export interface Reach<T> {
  /** Each device that could move has all the labels of one of these. Empty if none can. */
  selectors: Labels[];
  /** The live policies that bear on the change. `judge` gives the same answer without the rest. */
  live: T[];
}

export function reachOf<T extends Candidate>(transition: Transition<Candidate> & { live: T[] }): Reach<T> {
  const { rollouts, revised, removed } = transition;
  const live: T[] = transition.live;
  const staged = rollouts.flatMap(({ policies }) => policies);
  const changing = new Set([...namesOf([...revised, ...endingIn(transition)]), ...removed]);
  const selectors = mayMove(transition)
    ? [...live, ...staged, ...revised].filter(({ name }) => changing.has(name)).map(({ match }) => match)
    : [];
  const distinct = [...new Map(selectors.map((labels) => [JSON.stringify(labels), labels])).values()];
  const near = neighboursOf(distinct, new PolicyIndex(live));
  const named = new Set([...changing, ...namesOf(staged)]);
  return { selectors: distinct, live: live.filter((each) => near.has(each) || named.has(each.name)) };
}

/** The policies that could match a device which has one of these sets of labels. */
export function neighboursOf<T extends Candidate>(selectors: Labels[], index: PolicyIndex<T>): Set<T> {
  const found = new Set<T>();
  for (const labels of selectors) for (const policy of index.compatibleWith(labels)) found.add(policy);
  return found;
}

export function judge(transition: Transition, limits = SEARCH_LIMITS): Judgement {
  const { live, revised, removed } = transition;
  const { loosening, takingPart, incompleteBecause } = searchMoves(transition, limits);
  const liveByName = byName(live);
  const concerns: Widening[] = removed.map((name) => ({ message: `${name} would be deleted.` }));
  for (const next of revised) {
    const current = liveByName.get(next.name) ?? null;
    // If a new match or priority moves devices, and all those moves are judged, this diff leaves the two fields out.
    const isJudged = incompleteBecause === null && takingPart.has(next.name);
    if (isJudged && !current) continue;
    const { match, priority } = isJudged && current ? current : next;
    const placed = { ...next, match, priority };
    if (opensAnything(current, placed))
      concerns.push({ message: `${next.name} would change.`, diff: diffPolicies(current, placed) });
  }
  if (incompleteBecause !== null) concerns.push({ message: incompleteBecause });

  for (const [place, [from, to]] of loosening.entries()) {
    const labels = { ...from?.match, ...to?.match };
    const who = Object.keys(labels).length > 0 ? `A device labelled ${labelsText(labels)}` : 'A device';
    concerns.push(...moveConcerns(who, from, to, { examples: place < limits.listed }));
  }
  const moves = loosening.map(([from, to]) => ({ from: from?.digest ?? null, to: to?.digest ?? null }));
  return { concerns, moves, complete: incompleteBecause === null };
}

type Move = [from: Version | null, to: Version | null];

interface Search {
  loosening: Move[];
  /** The policies that lose devices to another, or gain them. */
  takingPart: Set<string | undefined>;
  /** For the approver, if moves may be missing. */
  incompleteBecause: string | null;
}

const TOO_MANY_MOVES =
  'Devices could move between more policies than are listed here, and some may get a looser one. Check each new match and priority.';

function searchMoves(transition: Transition, limits: typeof SEARCH_LIMITS): Search {
  const { live, revised } = transition;
  const [loosening, takingPart] = [new Map<string, Move>(), new Set<string | undefined>()];
  const result = (incompleteBecause: string | null): Search => {
    return { loosening: [...loosening.values()], takingPart, incompleteBecause };
  };
  if (!mayMove(transition)) return result(null);
  const relevant = relevantRollouts(transition);
  if (relevant.length > limits.rollouts)
    return result('Too many rollouts are open to tell where devices would move.');

  const [inForce, published] = [new Set(live), new Set(revised)];
  const versions = live.length + revised.length + relevant.flatMap(({ policies }) => policies).length;
  const moves = new MoveJudge();
  const [left, entered] = [new Set<Version | null>(), new Set<Version | null>()];
  let [pairs, hasUnlisted] = [0, false];
  for (const [before, after] of statesOf({ ...transition, rollouts: relevant })) {
    for (const [from, to] of possibleMoves(before, after)) {
      if (++pairs > limits.pairs || moves.comparisons > limits.comparisons + 2 * versions)
        return result(TOO_MANY_MOVES);
      const areBothShown = loosening.size >= limits.listed && left.has(from) && entered.has(to);
      if (areBothShown && hasUnlisted) continue;
      // It is enough to try the device with exactly the labels that the two ask for. More labels only make more
      // policies match, so if any device moves between the two, that one does.
      const labels = { ...from?.match, ...to?.match };
      if (after.index.choose(labels) !== to || before.index.choose(labels) !== from) continue;
      if (from?.name !== to?.name) takingPart.add(from?.name).add(to?.name);
      // `judge` compares a policy with its new revision in any case.
      else if (from && to && inForce.has(from) && published.has(to)) continue;
      if (!moves.loosens(from, to)) continue;
      const key = `${from?.digest} ${to?.digest}`;
      if (areBothShown) hasUnlisted = !loosening.has(key);
      else loosening.set(key, [from, to]);
      left.add(from);
      entered.add(to);
    }
  }
  return result(hasUnlisted ? TOO_MANY_MOVES : null);
}

/** The policies among which one device chooses. */
interface Choice {
  byName: Map<string, Version>;
  index: PolicyIndex<Version>;
}

/** What a device could choose from before the change and after it, for each set of rollouts that may have reached it. */
function* statesOf({ live, rollouts, revised, removed, staged }: Transition): Generator<[Choice, Choice]> {
  const choice = (versions: Version[], without: string[] = []): Choice => {
    const latest = byName(versions);
    for (const name of without) latest.delete(name);
    return { byName: latest, index: new PolicyIndex(latest.values()) };
  };
  for (let chosen = 0; chosen < 2 ** rollouts.length; chosen++) {
    const reached = rollouts.filter((_, index) => chosen & (1 << index));
    const before = choice([...live, ...reached.flatMap(({ policies }) => policies)]);
    const meanwhile = [...live, ...reached.flatMap(({ policies, ending }) => (ending ? [] : policies))];
    yield [before, choice([...meanwhile, ...revised], removed)];
    if (staged) yield [before, choice(meanwhile)];
  }
}

/**
 * The pairs that one device could match both of, where the two are revisions of one policy or either has changed its
 * place. Between any other two, the same one wins before and after. They come in the policies' own order.
 */
function* possibleMoves(before: Choice, after: Choice): Generator<Move> {
  const arriving = [...after.byName.values()];
  const positions = new Map(arriving.map((version, position) => [version, position]));
  const newlyPlaced = new PolicyIndex(arriving.filter((each) => isRerouted(each, before.byName)));
  for (const from of [null, ...before.byName.values()]) {
    const labels = from?.match ?? {};
    // No device has a policy that loses even with its own labels.
    if (before.index.choose(labels) !== from) continue;
    const hasMoved = from !== null && isRerouted(from, after.byName);
    const others = (hasMoved ? after.index : newlyPlaced).compatibleWith(labels);
    const namesake = from && !hasMoved && after.byName.get(from.name);
    if (namesake) others.push(namesake);
    if (hasMoved) yield [from, null];
    for (const to of others.sort((a, b) => (positions.get(a) ?? 0) - (positions.get(b) ?? 0)))
      if (to.digest !== from?.digest) yield [from, to];
  }
}

/** If no policy changes its place, a rollout that goes on matters only where it gives devices to another policy. */
function relevantRollouts(transition: Transition): Transition['rollouts'] {
  if (reroutes(transition)) return transition.rollouts;
  const inForce = byName(transition.live);
  return transition.rollouts.filter(
    ({ policies, ending }) => ending || policies.some((each) => isRerouted(each, inForce)),
  );
}

function mayMove(transition: Transition<Candidate>): boolean {
  return transition.rollouts.some(({ ending }) => ending) || reroutes(transition);
}

function reroutes(transition: Transition<Candidate>): boolean {
  const { live, revised, removed } = transition;
  const inForce = byName(live);
  return (
    removed.length > 0 || [...revised, ...endingIn(transition)].some((each) => isRerouted(each, inForce))
  );
}

function endingIn({ rollouts }: Transition<Candidate>): Candidate[] {
  return rollouts.flatMap(({ policies, ending }) => (ending ? policies : []));
}

/** Whether `others` lack the policy, or have it with another match or priority. */
function isRerouted({ name, match, priority }: Candidate, others: ReadonlyMap<string, Candidate>): boolean {
  const other = others.get(name);
  if (other?.priority !== priority) return true;
  return other.match !== match && !isDeepStrictEqual({ ...other.match }, { ...match });
}

/** A later one takes the place of an earlier one with its name. */
function byName<T extends Candidate>(policies: readonly T[]): Map<string, T> {
  return new Map(policies.map((policy) => [policy.name, policy]));
}

function namesOf(policies: readonly Candidate[]): string[] {
  return policies.map(({ name }) => name);
}
