// What one account may learn of the others: how they bear on each lock, but not who, where or by which entry.
import { worstLocks } from '@lockstep/targets';
import { LOCK_NAMES, mapLocks, type Lock, type LockName, type Locks } from '@lockstep/model';
import type { AccountScanned } from './messages.js';

export type OthersLocks = Partial<Record<LockName, Pick<Lock, 'state' | 'basis'>>>;

/**
 * The locks that these accounts make worse than the device's own settings leave them. With `onlyBroken`, an
 * account that could not be read does not count.
 */
export function bearingOf(accounts: readonly AccountScanned[], base: Locks, onlyBroken = false): OthersLocks {
  return othersAmong(
    accounts.map(({ evaluation }) => evaluation.locks),
    base,
    onlyBroken,
  );
}

export function othersAmong(theirs: readonly Locks[], base: Locks, onlyBroken: boolean): OthersLocks {
  const worst = worstLocks(base, theirs);
  const worse = LOCK_NAMES.filter(
    (name) => worst[name] !== base[name] && (!onlyBroken || worst[name].state === 'broken'),
  );
  return Object.fromEntries(
    worse.map((name) => [name, { state: worst[name].state, basis: worst[name].basis }]),
  );
}

export function withOthers(own: Locks, others: OthersLocks, scannedAt: string): Locks {
  const theirs = mapLocks((name): Lock => {
    const lock = others[name];
    const reason = `It was ${lock?.state} for at least one account at ${scannedAt}. Root can see why: sudo lockstep-agent status`;
    return lock ? { ...lock, reason } : own[name];
  });
  return worstLocks(own, [theirs]);
}
