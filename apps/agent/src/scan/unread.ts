// The results that stand in for a device or an account that the scan could not read.
import { inDoubt, mapLocks, type OptionalTargetName } from '@lockstep/model';
import type { Account } from '../host/accounts.js';
import { DEVICE_TARGETS, mapRuntimes } from '../targets/registry.js';
import type { AccountScanned, DeviceScanned } from './messages.js';

export function unreadDevice(failure: string, targets: readonly OptionalTargetName[]): DeviceScanned {
  const reason = `Lockstep did not read the managed settings, because ${failure}. Run as root: lockstep-agent doctor`;
  const locks = mapLocks(() => ({ state: 'unknown' as const, basis: null, reason }));
  const evaluation = {
    locks,
    findings: [],
    routes: [],
    outside: [],
    extensions: [],
    controls: [],
    shadowedBy: [],
    stoppedClients: [],
  };
  return {
    kind: 'device',
    evaluation,
    sandbox: { state: 'unknown', reason: failure },
    clients: [],
    accounts: [],
    watched: [],
    runtimes: Object.fromEntries(
      targets.map((name) => [
        name,
        { locks, file: { path: DEVICE_TARGETS[name].file, state: 'unknown' }, clients: [] },
      ]),
    ),
  };
}

/** `why` completes "Lockstep did not read its home, because ...". */
export function unreadAccount(
  account: Account,
  device: DeviceScanned,
  {
    why,
    fix = "Look for a mount that hangs, or a very large file, in that account's home and projects.",
  }: { why: string; fix?: string },
): AccountScanned {
  const base = device.evaluation;
  const reason = `Lockstep did not read ${account.home}, the home of ${account.name}, because ${why}. ${fix}`;
  const evaluation = { ...base, locks: inDoubt(base.locks, reason), findings: [] };
  const runtimes = mapRuntimes(device.runtimes, ({ locks, file }) => ({
    locks: inDoubt(locks, reason),
    file,
    clients: [],
  }));
  return {
    kind: 'account',
    account,
    home: { state: 'unread', why },
    evaluation,
    runtimes,
    clients: [],
    projects: 0,
    omittedFindings: 0,
    omittedExtensions: 0,
    watched: [],
  };
}
