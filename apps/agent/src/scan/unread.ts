// The results that stand in for a device or an account that the scan could not read.
import { inDoubt, mapLocks, type Locks, type OptionalTargetName } from '@lockstep/model';
import type { Account } from '../host/accounts.js';
import { DEVICE_TARGETS, mapRuntimes } from '../targets/registry.js';
import type { AccountScanned, DeviceScanned } from './messages.js';
import type { HomeReading } from './progress.js';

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

const SCAN_FIX = "Look for a mount that hangs, or a very large file, in that account's home and projects.";

/** The device's own result, which is in doubt unless the home is only away. */
export function unreadAccount(
  account: Account,
  device: DeviceScanned,
  home: Exclude<HomeReading, { state: 'read' }>,
): AccountScanned {
  const reason = `Lockstep did not read ${account.home}, the home of ${account.name}, because ${home.why}.`;
  const doubted = (locks: Locks): Locks =>
    home.state === 'away' ? locks : inDoubt(locks, `${reason} ${home.fix ?? SCAN_FIX}`);
  const evaluation = { ...device.evaluation, locks: doubted(device.evaluation.locks), findings: [] };
  const runtimes = mapRuntimes(device.runtimes, ({ locks, file }) => ({
    locks: doubted(locks),
    file,
    clients: [],
  }));
  return {
    kind: 'account',
    account,
    home,
    evaluation,
    runtimes,
    clients: [],
    projects: 0,
    omittedFindings: 0,
    omittedExtensions: 0,
    watched: [],
  };
}
