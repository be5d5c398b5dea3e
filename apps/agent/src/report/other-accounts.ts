// What one account may learn of the others: which locks they make worse, but not who does, where or by which entry.
import {
  LOCK_NAMES,
  mapLocks,
  reportedTargets,
  worstLocks,
  type Lock,
  type Locks,
  type Runtimes,
} from '@lockstep/model';
import type { Scan } from '../scan/scan.js';
import type { WorsenedByTarget, WorsenedLocks } from '../state/ledger.js';
import { mapRuntimes } from '../targets/registry.js';

interface TargetLocks {
  locks: Locks;
  runtimes: Runtimes;
}

/**
 * For each target, the locks that the scanned accounts make worse than the device's own settings leave them. With
 * `onlyBroken`, an account that could not be read does not count.
 */
export function worsenedBy({ device, accounts }: Scan, onlyBroken = false): WorsenedByTarget {
  const worsened = (base: Locks, theirs: Locks[]): WorsenedLocks => {
    const worst = worstLocks(base, theirs);
    const names = LOCK_NAMES.filter(
      (name) => worst[name] !== base[name] && (!onlyBroken || worst[name].state === 'broken'),
    );
    return Object.fromEntries(
      names.map((name) => [name, { state: worst[name].state, basis: worst[name].basis }]),
    );
  };
  const result: WorsenedByTarget = {
    others: worsened(
      device.evaluation.locks,
      accounts.map(({ evaluation }) => evaluation.locks),
    ),
  };
  for (const { name, locks } of reportedTargets(device.runtimes))
    result[`${name}Others`] = worsened(
      locks,
      accounts.flatMap(({ runtimes }) => runtimes?.[name]?.locks ?? []),
    );
  return result;
}

/** One account's own locks, lowered to what the other accounts made of them at `scannedAt`. */
export function withOtherAccounts(
  own: TargetLocks,
  worsened: WorsenedByTarget,
  scannedAt: string,
): TargetLocks {
  const lowered = (locks: Locks, others: WorsenedLocks = {}): Locks => {
    const theirs = mapLocks((name): Lock => {
      const lock = others[name];
      const reason = `It was ${lock?.state} for at least one account at ${scannedAt}. Root can see why: sudo lockstep-agent status`;
      return lock ? { ...lock, reason } : locks[name];
    });
    return worstLocks(locks, [theirs]);
  };
  return {
    locks: lowered(own.locks, worsened.others),
    runtimes: mapRuntimes(own.runtimes, (report, name) => ({
      ...report,
      locks: lowered(report.locks, worsened[`${name}Others`]),
    })),
  };
}
