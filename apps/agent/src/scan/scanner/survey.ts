// The scanner's main job: judges the locks of each target, for the device and then for each account.
import { join } from 'node:path';
import { groupFindings, groupsThatFit, ungroupFindings, type Runtimes } from '@lockstep/model';
import { containsPath } from '@lockstep/settings';
import { deviceEvaluator, withSessions } from '@lockstep/targets';
import { chooseCheckout, isOpen, type Thread } from '@lockstep/threads';
import type { Account } from '../../host/accounts.js';
import { CALLERS_FOLDER } from '../../host/callers.js';
import { diskViewOf, mountsOf } from '../../host/disk-view.js';
import { DiskFiles, type Files } from '../../host/files.js';
import { listProcesses } from '../../host/processes.js';
import type { Root } from '../../host/root.js';
import { readAliases } from '../../state/aliases.js';
import { recall, withRemembered } from '../../state/scan-memory.js';
import { visibleThreads } from '../../state/threads.js';
import { projectsOf, scanAccount, scanSessions } from '../../targets/claude-code/account.js';
import { scanDevice } from '../../targets/claude-code/device.js';
import { recentSessions, type RecentSession } from '../../targets/claude-code/sessions.js';
import { currentSystem } from '../../targets/claude-code/systems/current.js';
import { openScanners } from '../../targets/registry.js';
import { findClientPlaces, runningClients } from '../../targets/running-clients.js';
import { projectsToRemember } from '../last-known.js';
import type { AccountScanned, DeviceScanned, ScannerMessage, SurveyJob } from '../messages.js';
import type { HomeReading } from '../progress.js';
import { unreadAccount } from '../unread.js';
import { guardMounts } from './dead-mounts.js';
import { findAccounts, type Announce } from './find-accounts.js';
import { entranceOf, readHome } from './homes.js';
import { accountRunner, type Reuse } from './reuse.js';
import { watchListOf } from './watch-list.js';

/** The same finding in many files counts once. */
const MAX_FINDINGS = 1000;
const MAX_FINDINGS_BYTES = 2 * 2 ** 20;
const MAX_EXTENSIONS = 500;
const MAX_CLIENTS = 100;

/** What every scan finds out anew for an account, because the time or the running processes bear on it. */
interface Found {
  account: Account;
  home: HomeReading;
  sessions: RecentSession[];
  threadCheckouts: string[];
  clientFiles: string[];
}

/** Sends the device's result, then each account's as soon as it has it. */
export async function survey(
  root: Root,
  job: SurveyJob,
  send: (message: ScannerMessage) => Promise<void>,
): Promise<void> {
  const { memory = [], deadMounts = [] } = job;
  const announce: Announce = (path) => send({ kind: 'reaching', path });
  const mounts = guardMounts(root, deadMounts, announce);
  const [files, system] = [new DiskFiles(root, undefined, mounts), currentSystem(root)];
  const processes = listProcesses(root);
  const running = new Set(processes.map(({ uid }) => uid));
  const caller = root.callerIsRoot ? undefined : process.geteuid?.();
  const clues = {
    remembered: memory.map(({ account }) => account),
    callers: caller === undefined ? (job.callers ?? []) : [caller],
    running: [...running],
  };
  const { accounts, gaps } = await findAccounts(files, system, clues, announce);
  const device = await scanDevice(root, files, system, job.policy);
  const evaluate = deviceEvaluator({ ...device, gaps: [...device.gaps, ...gaps] });
  const { platform, sandbox, clients } = device;
  const { targets, ...ofPolicy } = job.optional;
  const scanners = await openScanners(targets, { root, files, ...ofPolicy, platform, sandbox, gaps });
  const toWatch: typeof watchListOf = job.watch ? watchListOf : () => ({ watched: [] });
  // A directory that does list its accounts may list thousands who have never been here.
  const hasTrace = (account: Account): boolean => {
    const { stats, obstacle } = files.find(account.home);
    return (
      Boolean(stats ?? obstacle ?? recall(memory, account)) ||
      running.has(account.uid) ||
      clues.callers.includes(account.uid)
    );
  };
  const skip = new Set(job.skip);
  const whole: DeviceScanned = {
    kind: 'device',
    evaluation: evaluate(),
    sandbox,
    clients,
    wsl: system.distributions?.(device.managed),
    accounts: accounts.filter((account) => !skip.has(account.name) && hasTrace(account)),
    watched: [...toWatch(files).watched, '/etc/passwd', join(CALLERS_FOLDER, '*')],
    runtimes: Object.fromEntries(scanners.map(({ name, scanner }) => [name, scanner.device])),
  };
  await send(whole);

  const checkoutsOf = checkoutFinder(root);
  const inside = (path: string): string => root.inside(path) ?? path;
  const scanOne = (own: DiskFiles, known: Account, reuse: Reuse): ScannerMessage => {
    const sessions = recentSessions(own, known, processes, inside);
    const clientPlaces = findClientPlaces(own, known, processes, known.clientPlaces ?? [], sessions);
    const account = { ...known, clientPlaces };
    const home = readHome(own, account, {
      accounts,
      last: recall(memory, account)?.last,
      isCaller: account.uid === caller,
      hasProcesses: running.has(account.uid),
    });
    if (!home) return { kind: 'skipped', account };
    if (home.state !== 'read' && entranceOf(own, account.home).obstacle) {
      // So that the daemon sees it opened again.
      own.read(account.home);
      return { ...unreadAccount(account, whole, home), ...toWatch(own) };
    }
    const clientFiles = job.watch ? runningClients(own, account, processes) : [];
    const found = { account, home, sessions, threadCheckouts: checkoutsOf(own, account), clientFiles };
    return reuse.whole(found, () => judge(own, found, reuse));
  };
  const judge = (
    own: DiskFiles,
    { account, home, sessions, threadCheckouts, clientFiles }: Found,
    reuse: Reuse,
  ): AccountScanned => {
    const knownProjects = [...(account.knownProjects ?? []), ...projectsOf(sessions)];
    const user = scanAccount(own, system, { ...account, knownProjects }, inside, {
      threadCheckouts,
      reuseFor: reuse.projects,
    });
    // With no view of its disk, an account whose home is away keeps the denies that were found for it.
    const view = home.state === 'read' ? diskViewOf(root, own, account.home) : undefined;
    const others = scanSessions(own, system, account, inside, sessions, reuse.projects);
    const { findings, extensions, ...evaluation } = withSessions(
      evaluate({ ...user, view }),
      others.map((each) => evaluate({ ...each, view })),
    );
    const runtimes: Runtimes = {};
    for (const { name, scanner } of scanners) {
      const { findings: its = [], ...report } = scanner.account(own, account);
      runtimes[name] = report;
      findings.push(...its);
    }
    if (home.state === 'read')
      account.knownProjects = projectsToRemember(
        account,
        user.known,
        user.listed,
        findings,
        new Date().toISOString(),
      );
    const kept = ungroupFindings(
      groupsThatFit(groupFindings(findings).slice(0, MAX_FINDINGS), MAX_FINDINGS_BYTES),
    );
    const dormant = new Set(user.projects.map(({ folder }) => folder));
    for (const folder of [account.home, ...sessions.map(({ project }) => project)])
      dormant.delete(own.find(folder).path);
    return {
      kind: 'account',
      account,
      home: home.state === 'read' ? { ...home, hidden: user.hidden.slice(0, MAX_FINDINGS) } : home,
      evaluation: {
        ...evaluation,
        findings: kept,
        extensions: extensions.slice(0, MAX_EXTENSIONS),
      },
      omittedExtensions: Math.max(extensions.length - MAX_EXTENSIONS, 0),
      omittedFindings: findings.length - kept.length,
      clients: (user.clients ?? []).slice(0, MAX_CLIENTS),
      projects: user.projects.length,
      runtimes,
      ...toWatch(own, [user, ...others], dormant, clientFiles),
    };
  };
  const context = [
    device,
    gaps,
    job.optional,
    job.watch,
    whole.runtimes,
    readAliases(root),
    mountsOf(root),
    deadMounts,
  ];
  const runAs = accountRunner(root, job, context, mounts);
  for (const account of whole.accounts)
    await send(runAs(account, (own, reuse) => scanOne(own, withRemembered(account, memory), reuse)));
}

/** Call it before the scanner takes an account's rights. What it returns gives that account's threads' checkouts. */
function checkoutFinder(root: Root): (files: Files, account: Account) => string[] {
  let threads: Thread[] = [];
  try {
    threads = visibleThreads(root).filter(isOpen);
  } catch {
    // The workers report a damaged store. The scan still has every project that the client knows.
  }
  return (files, { uid, home }) =>
    threads
      .filter(
        ({ owner, project }) =>
          owner.uid === uid || (root.standsForRoot(owner.uid) && containsPath(home, project)),
      )
      .map((thread) =>
        chooseCheckout(thread, (marker) => {
          const { stats, obstacle, links } = files.find(marker);
          if (obstacle !== undefined) return 'error';
          return stats || links.length > 0 ? 'present' : 'absent';
        }),
      );
}
