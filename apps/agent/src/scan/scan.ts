// Scans the device and its accounts. The reading is done by a child process, which is started again if it dies.
import { dirname } from 'node:path';
import { optionalTargetsOf } from '@lockstep/model';
import { hiddenStateOn } from '@lockstep/settings';
import { installedPolicy, type DeviceSnapshot, type Launcher } from '@lockstep/targets';
import type { Monitored, Monitoring, Trust } from '@lockstep/trust';
import type { Account } from '../host/accounts.js';
import { takeCallers } from '../host/callers.js';
import { currentPlatform, LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { contentInForce } from '../state/exceptions-in-force.js';
import { readScanMemory, recall, withRemembered, writeScanMemory } from '../state/scan-memory.js';
import { launcherOf, launcherPaths, readLauncherRecord } from '../targets/claude-code/launcher/record.js';
import { isSameData, remember, rememberSkipped, unexpired, withLastKnown } from './last-known.js';
import type {
  AccountScanned,
  Comparison,
  DeviceScanned,
  MonitorJob,
  OptionalPolicy,
  ReuseMode,
  SurveyJob,
} from './messages.js';
import { runScanner, type ScannerOptions } from './scanner-process.js';
import { unreadAccount, unreadDevice } from './unread.js';

/** Each dead mount costs a wait. Beyond this many in one folder, the whole folder is taken for a dead server's. */
const MAX_DEAD_SIBLINGS = 4;

export interface AccountResult extends AccountScanned {
  /** When its home was last read, if this scan could not. What was found then is part of the result. */
  lastReadAt?: string;
  /** Since when its directory has not answered for it. */
  unresolvedAt?: string;
}

export interface Scan {
  startedAt: string;
  device: DeviceScanned;
  accounts: AccountResult[];
  deadMounts?: string[];
  /** The revision that the accounts' settings were compared with. */
  monitored?: Pick<Monitoring, 'policy' | 'targets'>;
}

export interface ScanOptions extends ScannerOptions {
  watch?: boolean;
  reuse?: ReuseMode;
  /** Changes nothing on disk: the memory of earlier scans is used, and not brought up to date. */
  readOnly?: boolean;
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
  if (!content) return { targets: [], settings: {}, hidden: [] };
  return {
    targets: optionalTargetsOf(content),
    settings: content.settings,
    learn: content.learn,
    hidden: hiddenStateOn(currentPlatform(), content),
  };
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
    // The survey has dropped what a full scan must not reuse.
    reuse: options.reuse && 'unchanged',
    deadMounts: result.deadMounts,
    root: root.flag,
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
  const accounts = result.accounts.filter(({ home }) => home?.state === 'read').map(({ account }) => account);
  const { targets } = job.monitoredOptional;
  const comparisons: Comparison[] = [];
  while (comparisons.length < accounts.length) {
    const messages = await runScanner({ ...job, accounts: accounts.slice(comparisons.length) }, options);
    comparisons.push(...messages.filter((message) => message.kind === 'compared'));
    if (comparisons.length < accounts.length) comparisons.push({ stopped: [], unjudged: 1 });
  }
  return {
    ...result,
    accounts: result.accounts.map((each) => ({
      ...each,
      compared: comparisons[accounts.indexOf(each.account)],
    })),
    monitored: { policy: trust.monitored.policy, ...(targets.length > 0 && { targets }) },
  };
}

/** A scan with the memory of earlier ones, which it brings up to date. */
async function scanLocks(
  root: Root,
  trust: Trust | null,
  { watch = false, reuse, readOnly = false, ...options }: ScanOptions,
): Promise<Scan> {
  const startedAt = new Date().toISOString();
  const stored = readScanMemory(root);
  const memory = unexpired(stored, startedAt);
  const job = {
    kind: 'survey',
    root: root.flag,
    policy: installedPolicyOf(root, trust),
    watch,
    reuse,
    optional: optionalPolicyOf(root, trust),
    memory,
    callers: root.callerIsRoot && !readOnly ? takeCallers(root) : [],
  } as const;
  const { device, accounts, skipped, deadMounts } = await surveyAll(job, options);
  const kept = [
    ...accounts.map((each) => remember(each, device, recall(memory, each.account), startedAt)),
    ...skipped.flatMap((account) => rememberSkipped(account, recall(memory, account), startedAt)),
  ];
  if (!readOnly && !options.signal?.aborted && !isSameData(kept, stored)) await writeScanMemory(root, kept);
  return {
    startedAt,
    device,
    deadMounts,
    accounts: accounts.map((each) => {
      const { last, unresolvedAt } = recall(kept, each.account) ?? {};
      const lastReadAt = each.home?.state === 'read' ? undefined : last?.at;
      return { ...withLastKnown(each, recall(memory, each.account)?.last), lastReadAt, unresolvedAt };
    }),
  };
}

interface Surveyed {
  device: DeviceScanned;
  accounts: AccountScanned[];
  skipped: Account[];
  deadMounts: string[];
}

/** Never fails: a folder or an account that stops the scanner is left unread, and a new scanner takes the rest. */
async function surveyAll(job: Omit<SurveyJob, 'skip'>, options: ScannerOptions): Promise<Surveyed> {
  const found: Omit<Surveyed, 'device'> = { accounts: [], skipped: [], deadMounts: [] };
  const { accounts, skipped, deadMounts } = found;
  for (;;) {
    const skip = [...accounts.map(({ account }) => account), ...skipped].map(({ name }) => name);
    const messages = await runScanner({ ...job, skip, deadMounts }, options);
    const why = messages.find((message) => message.kind === 'failed')?.message ?? 'the scan stopped short';
    const dead = messages.find((message) => message.kind === 'reaching')?.path;
    if (dead && !deadMounts.includes(dead)) {
      const siblings = deadMounts.filter((each) => dirname(each) === dirname(dead));
      deadMounts.push(
        dead,
        ...(siblings.length >= MAX_DEAD_SIBLINGS && dirname(dead) !== '/' ? [dirname(dead)] : []),
      );
      continue;
    }
    const device = messages.find((message) => message.kind === 'device');
    if (!device) {
      const unread = unreadDevice(why, job.optional.targets);
      const missed = (job.memory ?? []).filter(({ account }) => !skip.includes(account.name));
      accounts.push(...missed.map(({ account }) => unreadAccount(account, unread, { state: 'unread', why })));
      return { ...found, device: unread };
    }
    const done = messages.filter((message) => message.kind === 'account');
    const passed = messages.filter((message) => message.kind === 'skipped');
    const [stuck, ...rest] = device.accounts.slice(done.length + passed.length);
    skipped.push(...passed.map(({ account }) => account));
    accounts.push(...done);
    if (stuck)
      accounts.push(unreadAccount(withRemembered(stuck, job.memory ?? []), device, { state: 'unread', why }));
    if (rest.length === 0) return { ...found, device };
  }
}
