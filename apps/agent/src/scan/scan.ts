// Scans the device and its accounts. The reading is done by a child process, which is started again if it dies.
import { inDoubt, mapLocks, optionalTargetsOf, type OptionalTargetName } from '@lockstep/model';
import { installedPolicy, type DeviceSnapshot, type Launcher } from '@lockstep/targets';
import type { Monitored, Monitoring, Trust } from '@lockstep/trust';
import type { Account } from '../host/accounts.js';
import { currentPlatform, LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { contentInForce } from '../state/exceptions-in-force.js';
import { launcherOf, launcherPaths, readLauncherRecord } from '../targets/claude-code/launcher/record.js';
import { mapRuntimes, DEVICE_TARGETS } from '../targets/registry.js';
import type { AccountScanned, Comparison, DeviceScanned, MonitorJob, OptionalPolicy } from './messages.js';
import { runScanner, type ScannerOptions } from './scanner-process.js';

export interface Scan {
  startedAt: string;
  device: DeviceScanned;
  accounts: AccountScanned[];
  /** The revision that the accounts' settings were compared with. */
  monitored?: Pick<Monitoring, 'policy' | 'targets'>;
}

export interface ScanOptions extends ScannerOptions {
  watch?: boolean;
}

export function installedPolicyOf(root: Root, trust: Trust | null): DeviceSnapshot['policy'] {
  return trust?.grant ? asInstalled(root, trust, trust.grant, launcherOf(root)) : null;
}

export function optionalPolicyOf(
  root: Root,
  trust: Trust | null,
  policy: Monitored | null | undefined = trust?.grant,
): OptionalPolicy {
  const content = trust && policy && contentInForce(root, trust, policy);
  return { targets: content ? optionalTargetsOf(content) : [], settings: content?.settings ?? {} };
}

function asInstalled(
  root: Root,
  trust: Trust,
  policy: Monitored,
  launcher: Launcher,
): MonitorJob['monitored'] {
  return installedPolicy(
    contentInForce(root, trust, policy),
    LAYOUT.managedFile,
    currentPlatform(),
    launcher,
  );
}

/** Monitoring has a scanner of its own, so that neither its cost nor its failure can touch a lock. */
export async function scan(root: Root, trust: Trust | null, options: ScanOptions = {}): Promise<Scan> {
  const result = await scanLocks(root, trust, options);
  if (!trust?.monitored) return result;
  const job = {
    kind: 'monitor',
    root: root.folder ?? undefined,
    policy: installedPolicyOf(root, trust),
    optional: optionalPolicyOf(root, trust),
    monitoredOptional: optionalPolicyOf(root, trust, trust.monitored),
    // A launcher that has not been tried here is taken to work.
    monitored: asInstalled(
      root,
      trust,
      trust.monitored,
      readLauncherRecord(root) ? launcherOf(root) : launcherPaths(root),
    ),
  } as const;
  const accounts = result.accounts.map(({ account }) => account);
  const { targets } = job.monitoredOptional;
  const comparisons: Comparison[] = [];
  while (comparisons.length < accounts.length) {
    const messages = await runScanner({ ...job, accounts: accounts.slice(comparisons.length) }, options);
    comparisons.push(...messages.filter((message) => message.kind === 'compared'));
    if (comparisons.length < accounts.length) comparisons.push({ stopped: [], unjudged: 1 });
  }
  return {
    ...result,
    accounts: result.accounts.map((account, index) => ({ ...account, compared: comparisons[index] })),
    monitored: { policy: trust.monitored.policy, ...(targets.length > 0 && { targets }) },
  };
}

/** Never fails: an account that stops the scanner is `unknown`, and a new scanner takes the rest. */
async function scanLocks(
  root: Root,
  trust: Trust | null,
  { watch = false, ...options }: ScanOptions,
): Promise<Scan> {
  const startedAt = new Date().toISOString();
  const job = {
    kind: 'survey',
    root: root.folder ?? undefined,
    policy: installedPolicyOf(root, trust),
    watch,
    optional: optionalPolicyOf(root, trust),
  } as const;
  const accounts: AccountScanned[] = [];
  for (;;) {
    const messages = await runScanner({ ...job, skip: accounts.map(({ account }) => account.name) }, options);
    const device = messages.find((message) => message.kind === 'device');
    const failure =
      messages.find((message) => message.kind === 'failed')?.message ?? 'the scan stopped short';
    if (!device) return { startedAt, device: unscannedDevice(failure, job.optional.targets), accounts };

    const done = messages.filter((message) => message.kind === 'account');
    const [stuck, ...rest] = device.accounts.slice(done.length);
    accounts.push(...done, ...(stuck ? [unscannedAccount(stuck, device, failure)] : []));
    if (rest.length === 0) return { startedAt, device, accounts };
  }
}

function unscannedDevice(failure: string, targets: readonly OptionalTargetName[]): DeviceScanned {
  const reason = `Lockstep did not read the managed settings, because ${failure}.`;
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

function unscannedAccount(account: Account, device: DeviceScanned, failure: string): AccountScanned {
  const base = device.evaluation;
  const reason = `Lockstep did not read ${account.home}, because ${failure}.`;
  const evaluation = { ...base, locks: inDoubt(base.locks, reason), findings: [] };
  const runtimes = mapRuntimes(device.runtimes, ({ locks, file }) => ({
    locks: inDoubt(locks, reason),
    file,
    clients: [],
  }));
  return {
    kind: 'account',
    account,
    evaluation,
    runtimes,
    clients: [],
    projects: 0,
    omittedFindings: 0,
    omittedExtensions: 0,
    watched: [],
  };
}
