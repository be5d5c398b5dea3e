// Small fleets of policies and changes to them, and a judge that works by trying every device.
import type { Labels } from '@lockstep/model';
import { choosePolicy } from '@lockstep/policy';
import fc from 'fast-check';
import type { Transition, Version } from './transition.js';

/** It allows those hosts. So one policy is looser than another if it has a host that the other lacks. */
export type Sample = Version & { hosts: string[] };

export function version(name: string, hosts: string[], match: Labels, priority = 0): Sample {
  const allowedDomains = hosts.map((host) => `${host}.example.com`);
  const settings = { sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, allowedDomains } } };
  const digest = JSON.stringify([name, hosts, match, priority]);
  const plain = { extends: null, hardening: 'none' as const, additions: [], tests: [] };
  return { name, hosts, digest, match, priority, settings, ...plain };
}

const options = (key: string): Labels[] => [{}, { [key]: '1' }, { [key]: '2' }];

/** Every device that three labels can tell apart. A value that no policy asks for is as good as no label. */
export const DEVICES = options('a').flatMap((a) =>
  options('b').flatMap((b) => options('c').map((c) => ({ ...a, ...b, ...c }))),
);

const NAMES = ['p', 'q', 'r', 's', 't', 'u'];
const hosts = fc.subarray(['x', 'y']);
const match = fc.oneof(fc.constant({}), fc.constantFrom(...DEVICES), fc.constantFrom(...DEVICES));

export const samples = (maxLength: number): fc.Arbitrary<Sample[]> =>
  fc.uniqueArray(
    fc.tuple(fc.constantFrom(...NAMES), hosts, match, fc.nat(2)).map((parts) => version(...parts)),
    { maxLength, selector: ({ name }) => name },
  );

/** Some keep the place of the policy that they replace, as most new revisions do. */
const revisionsOf = (live: Sample[], maxLength: number): fc.Arbitrary<Sample[]> =>
  fc.tuple(samples(maxLength), fc.boolean()).map(([newer, inPlace]) =>
    newer.flatMap((each) => {
      const old = live.find(({ name }) => name === each.name);
      const next = old && inPlace ? version(each.name, each.hosts, old.match, old.priority) : each;
      return next.digest === old?.digest ? [] : [next];
    }),
  );

export const transitions: fc.Arbitrary<Transition<Sample>> = samples(6).chain((live) =>
  fc
    .record({
      rolling: fc.array(fc.record({ policies: revisionsOf(live, 1), ending: fc.boolean() }), {
        maxLength: 2,
      }),
      revised: revisionsOf(live, 2),
      removed: fc.oneof(fc.constant([]), fc.constant([]), fc.subarray(live.slice(0, 1))),
      staged: fc.boolean(),
    })
    .map(({ rolling, revised, removed, staged }) => {
      const touched = [...revised, ...removed].map(({ name }) => name);
      // No two rollouts share a policy. A change to a rollout's policy either ends the rollout or is refused.
      const rollouts = rolling
        .filter(({ policies }, index) => index === 0 || policies[0]?.name !== rolling[0]?.policies[0]?.name)
        .map(({ policies, ending }) => ({
          policies,
          ending: ending || policies.some(({ name }) => touched.includes(name)),
        }));
      const gone = removed
        .map(({ name }) => name)
        .filter((name) => !revised.some((each) => each.name === name));
      return { live, rollouts, revised, removed: gone, staged };
    }),
);

export const over = (base: Sample[], newer: Sample[]): Sample[] => [
  ...base.filter(({ name }) => !newer.some((each) => each.name === name)),
  ...newer,
];

type Move = [from: Sample | null, to: Sample | null];

function everyMove({ live, rollouts, revised, removed, staged }: Transition<Sample>): Move[] {
  const subsets = rollouts.reduce<(typeof rollouts)[]>(
    (found, rollout) => found.flatMap((subset) => [subset, [...subset, rollout]]),
    [[]],
  );
  return subsets.flatMap((reached) => {
    const policiesOf = (some: typeof reached): Sample[] => some.flatMap(({ policies }) => policies);
    const before = over(live, policiesOf(reached));
    const meanwhile = over(live, policiesOf(reached.filter(({ ending }) => !ending)));
    const after = over(meanwhile, revised).filter(({ name }) => !removed.includes(name));
    return (staged ? [after, meanwhile] : [after]).flatMap((policies) =>
      DEVICES.map((labels): Move => [choosePolicy(before, labels), choosePolicy(policies, labels)]),
    );
  });
}

const loosens = ([from, to]: Move): boolean =>
  from && to ? to.hosts.some((host) => !from.hosts.includes(host)) : from !== to;

/** What `judge` should find. It shares no code with it. */
export function bruteForce(transition: Transition<Sample>): {
  leavesLooser: boolean;
  waits: boolean;
  moves: string[];
} {
  const { live, revised, removed } = transition;
  const moves = everyMove(transition);
  const isOwnRevision = ([from, to]: Move): boolean =>
    !!from && !!to && from.name === to.name && live.includes(from) && revised.includes(to);
  const listed = moves.filter((move) => loosens(move) && !isOwnRevision(move));
  const concernsAlone = (next: Sample): boolean => {
    const old = live.find(({ name }) => name === next.name);
    const takesPart = moves.some(
      ([from, to]) => from?.name !== to?.name && (from?.name === next.name || to?.name === next.name),
    );
    const place = (each?: Sample): string => JSON.stringify([each?.match, each?.priority]);
    return (!takesPart && place(old) !== place(next)) || (!!old && loosens([old, next]));
  };
  return {
    leavesLooser: moves.some(loosens),
    waits: removed.length > 0 || listed.length > 0 || revised.some(concernsAlone),
    moves: [...new Set(listed.map(([from, to]) => `${from?.digest ?? null} ${to?.digest ?? null}`))].sort(),
  };
}
