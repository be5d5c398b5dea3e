import type { Device } from '@lockstep/protocol';
import { hasFailed, LOCK_NAMES, reportedTargets, type Locks, type LockState } from '@lockstep/model';
import { count } from '../parts/text.js';
import { LOCK_LABELS } from '../parts/states.js';
import { runtimeLabel } from './words.js';

const list = new Intl.ListFormat('en-GB');

/** Why a device has its verdict, worst first. The server decides the verdict: this only puts it in words. */
export function verdictReasons(device: Device): string[] {
  const { verdict, worstLocks, doubts, proofs } = device;
  if (verdict === 'compliant') return assurances(device);
  const failedProofs = proofs
    .filter(hasFailed)
    .map(({ runtime, reason }) => `The proof failed on ${runtimeLabel(runtime)}. ${reason ?? ''}`);
  // A doubt that makes locks unknown is their reason too, and is said once.
  const unknown = reasonsFor(device, 'unknown').filter(
    (line) => !doubts.some((doubt) => line.endsWith(doubt)),
  );
  return [
    ...reasonsFor(device, 'broken'),
    ...reasonsFor(device, 'unavailable'),
    ...(verdict === 'non-compliant' ? failedProofs : []),
    ...reasonsFor(device, 'exempt'),
    ...doubts,
    ...unknown,
    ...(worstLocks.sandbox.state === 'off' ? ['No policy on it asks for the sandbox.'] : []),
  ];
}

/** The locks that are in a state, with the reason of the first: the others mostly follow from it. */
function reasonsFor({ locks, runtimes }: Device, state: LockState): string[] {
  const others = reportedTargets(runtimes).map((target) =>
    reasonsIn(target.locks, state, `${target.title}: `),
  );
  return [...reasonsIn(locks, state, ''), ...others.flat()];
}

function reasonsIn(locks: Locks, state: LockState, tool: string): string[] {
  const names = LOCK_NAMES.filter((name) => locks[name].state === state);
  const [first] = names;
  if (!first) return [];
  const which = list.format(names.map((name) => LOCK_LABELS[name].toLowerCase()));
  const subject =
    names.length === LOCK_NAMES.length
      ? 'All four locks are'
      : `The ${which} ${names.length > 1 ? 'locks are' : 'lock is'}`;
  return [`${subject} ${state}. ${tool}${locks[first].reason}`];
}

function assurances({ worstLocks: locks, runtimes }: Device): string[] {
  const observed = LOCK_NAMES.filter((name) => locks[name].basis === 'observed').length;
  const off = LOCK_NAMES.filter((name) => locks[name].state === 'off').map((name) =>
    LOCK_LABELS[name].toLowerCase(),
  );
  return [
    'Every lock that its policy asks for holds.',
    ...(observed > 0
      ? [
          `For ${count(observed, 'lock')} that is observed, as is usual: nothing that was scanned uses the routes left open.`,
        ]
      : []),
    ...reportedTargets(runtimes).map(({ title }) => `They hold for ${title} too.`),
    ...(off.length > 0 ? [`Not asked for: ${list.format(off)}.`] : []),
  ];
}
