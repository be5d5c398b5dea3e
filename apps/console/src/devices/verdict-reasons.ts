import type { Device } from '@lockstep/protocol';
import { LOCK_NAMES, type Locks, type LockState } from '@lockstep/model';
import { count } from '../parts/text.js';
import { LOCK_LABELS } from '../parts/states.js';
import { runtimeLabel } from './words.js';

const list = new Intl.ListFormat('en-GB');

/** Why a device has its verdict, worst first. The server decides the verdict: this only puts it in words. */
export function verdictReasons(device: Device): string[] {
  const { verdict, locks, doubts, proofs } = device;
  if (verdict === 'compliant') return assurances(device);
  const failedProofs = proofs
    .filter((proof) => [proof, ...Object.values(proof.locks)].some(({ result }) => result === 'failed'))
    .map(({ runtime, reason }) => `The proof failed on ${runtimeLabel(runtime)}. ${reason ?? ''}`);
  // A device that is not heard from has its doubt as the reason of every lock.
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
    ...(locks.sandbox.state === 'off' ? ['No policy on it asks for the sandbox.'] : []),
  ];
}

/** The locks that are in a state, with the reason of the first: the others mostly follow from it. */
function reasonsFor({ locks, runtimes: { codex } }: Device, state: LockState): string[] {
  return [...reasonsIn(locks, state, ''), ...(codex ? reasonsIn(codex.locks, state, 'Codex: ') : [])];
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

function assurances({ locks, runtimes }: Device): string[] {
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
    ...(runtimes.codex ? ['They hold for Codex too, as observed.'] : []),
    ...(off.length > 0 ? [`Not asked for: ${list.format(off)}.`] : []),
  ];
}
