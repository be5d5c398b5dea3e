// The scanner's main job: judges the locks of each target, for the device and then for each account.
import type { Runtimes, TargetReport } from '@lockstep/model';
import { containsPath } from '@lockstep/settings';
import { deviceEvaluator, type Gap } from '@lockstep/targets';
import { chooseCheckout, isOpen, type Thread } from '@lockstep/threads';
import type { Account } from '../../host/accounts.js';
import { DiskFiles, type Files } from '../../host/files.js';
import type { Root } from '../../host/root.js';
import { visibleThreads } from '../../state/threads.js';
import { scanAccount } from '../../targets/claude-code/account.js';
import { scanDevice } from '../../targets/claude-code/device.js';
import { currentSystem } from '../../targets/claude-code/systems/current.js';
import type { System } from '../../targets/claude-code/systems/system.js';
import { openScanners } from '../../targets/registry.js';
import type { TargetScanner } from '../../targets/target.js';
import type { ScannerMessage, SurveyJob } from '../messages.js';
import { asAccount } from './rights.js';

const MAX_FINDINGS = 1000;
const MAX_EXTENSIONS = 500;
const MAX_CLIENTS = 100;
/** For one account. What is beyond it is seen by the timed scan. */
const MAX_WATCHED = 3000;

/** Sends the device's result, then each account's as soon as it has it. */
export async function survey(
  root: Root,
  job: SurveyJob,
  send: (message: ScannerMessage) => Promise<void>,
): Promise<void> {
  const [files, system] = [new DiskFiles(root), currentSystem(root)];
  const device = await scanDevice(root, files, system, job.policy);
  const { accounts, gaps } = listAccounts(files, system);
  const evaluate = deviceEvaluator({ ...device, gaps: [...device.gaps, ...gaps] });
  const { platform, sandbox, clients } = device;
  const { targets, settings } = job.optional;
  const scanners = await openScanners(targets, { root, files, settings, platform, sandbox, gaps });
  const runtimesBy = (result: (scanner: TargetScanner) => TargetReport): Runtimes =>
    Object.fromEntries(scanners.map(({ name, scanner }) => [name, result(scanner)]));
  const watchedBy = ({ watched }: DiskFiles): string[] =>
    job.watch ? [...watched].slice(0, MAX_WATCHED) : [];
  const due = accounts.filter(({ name }) => !job.skip.includes(name));
  const watched = [...watchedBy(files), '/etc/passwd'];
  await send({
    kind: 'device',
    evaluation: evaluate(),
    sandbox,
    clients,
    wsl: system.distributions?.(device.managed),
    accounts: due,
    watched,
    runtimes: runtimesBy((scanner) => scanner.device),
  });

  const checkoutsOf = threadCheckouts(root);
  for (const account of due) {
    const message = asAccount(root, account, (own): ScannerMessage => {
      const user = scanAccount(
        own,
        system,
        account,
        (path) => root.inside(path) ?? path,
        checkoutsOf(own, account),
      );
      const { findings, extensions, ...evaluation } = evaluate(user);
      return {
        kind: 'account',
        account,
        evaluation: {
          ...evaluation,
          findings: findings.slice(0, MAX_FINDINGS),
          extensions: extensions.slice(0, MAX_EXTENSIONS),
        },
        omittedExtensions: Math.max(extensions.length - MAX_EXTENSIONS, 0),
        omittedFindings: Math.max(findings.length - MAX_FINDINGS, 0),
        clients: (user.clients ?? []).slice(0, MAX_CLIENTS),
        projects: user.projects.length,
        runtimes: runtimesBy((scanner) => scanner.account(own, account)),
        watched: watchedBy(own),
      };
    });
    await send(message);
  }
}

function listAccounts(files: Files, system: System): { accounts: Account[]; gaps: Gap[] } {
  try {
    const byName = new Map(
      system
        .accounts(files)
        .reverse()
        .map((account) => [account.name, account]),
    );
    const hasHome = ({ home }: Account): boolean => {
      const { stats, obstacle } = files.find(home);
      return obstacle !== undefined || stats?.isDirectory() === true;
    };
    return { accounts: [...byName.values()].reverse().filter(hasHome), gaps: [] };
  } catch (error) {
    const reason = (error as Error).message.split('\n')[0] ?? 'it could not be listed';
    return { accounts: [], gaps: [{ file: 'the list of accounts', reason }] };
  }
}

/** Call it before the scanner takes an account's rights. What it returns gives that account's threads' checkouts. */
function threadCheckouts(root: Root): (files: Files, account: Account) => string[] {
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
