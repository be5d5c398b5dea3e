// What `status` answers: a new scan, joined with what the agent has stored. A user sees only their own findings.
import { SILENCE_MS, type Finding, type Locks, type Survey } from '@lockstep/model';
import { learningOf, type Control, type Learning, type OpenRoute } from '@lockstep/targets';
import type { Incident, Monitoring, Trust } from '@lockstep/trust';
import { callingAccount } from '../../host/accounts.js';
import { currentPlatform } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { doubtWithoutPolicy, joinScan, monitoringOf, type JoinedScan } from '../../report/assess.js';
import { worsenedBy, withOtherAccounts } from '../../report/other-accounts.js';
import { verdictFor, type DeviceVerdict } from '../../report/verdict.js';
import { installedPolicyOf, scan, type Scan } from '../../scan/scan.js';
import { lastEnrollmentAttempt } from '../../state/daemon-status.js';
import { readSummary, type Summary } from '../../state/ledger.js';
import { storedProofs } from '../../state/proofs.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { daemonPolling, type Polling } from '../../state/watch-shortage.js';
import { exceptionStatus, withOverdue, type ExceptionStatus } from './exceptions.js';
import { refusedHosts, type RefusedHost } from './extensions.js';
import { rememberedAccount, type RememberedAccount } from './remembered.js';

export interface Status extends DeviceVerdict, ExceptionStatus, Survey {
  findings: Finding[];
  device: {
    id: string;
    server: string;
    leaseExpiresAt: string | null;
    lastTampering: Incident | null;
  } | null;
  /** For a caller who is not root: the locks as they hold for them alone. Only their findings are listed. */
  own: { user: string | null; locks: Locks; othersScannedAt: string | null } | null;
  /** Only while the policy learns. `no-proxy`: Claude Code's shell commands do not, on this machine. */
  learning?: Learning | undefined;
  /** Why a held lock is only `observed`. */
  routes: OpenRoute[];
  /** For each sandbox setting, whether a local change would take effect. */
  settings: Control[];
  /** The settings that a revision which is not installed would stop. Like `findings`, only the caller's. */
  monitoring: Monitoring | null;
  /** The hosts that the caller's own extensions were refused in the last day. */
  refused: RefusedHost[];
  /** The accounts that are judged by what an earlier scan knew of them. */
  remembered: RememberedAccount[];
  /** Only while the daemon has run out of file watches. */
  polling?: Polling | undefined;
  scannedAt: string;
  /** Only inside a sandbox: how many entries are left out, because they quote files that it cannot read. */
  withheld?: number;
}

interface View extends JoinedScan, Pick<Status, 'own'> {
  scan: Scan;
}

/** @param ownOnly Gives root too no more than its own findings. */
export async function status(root: Root, { ownOnly = false } = {}): Promise<Status> {
  const loaded = await loadPublicTrust(root);
  const trust = loaded.state === 'verified' ? loaded.trust : null;
  const summary = readSummary(root);
  const view =
    root.callerIsRoot && !ownOnly ? await rootsView(root, trust) : await usersView(root, trust, summary);

  const judged: DeviceVerdict =
    loaded.state === 'not-enrolled'
      ? { verdict: 'unmanaged', policy: null, locks: view.locks, runtimes: {}, doubts: [], proofs: [] }
      : verdictFor(
          trust,
          summary,
          doubtWithoutPolicy(view.locks, trust),
          storedProofs(root, trust?.grant?.policy),
          view.runtimes,
        );
  const attempt = loaded.state === 'not-enrolled' ? lastEnrollmentAttempt(root) : null;
  if (attempt) judged.doubts.push(`${attempt.message} (The daemon's last attempt, at ${attempt.at}.)`);
  if (loaded.state === 'refused') judged.doubts.unshift(loaded.message);
  const enrolled = loaded.state === 'not-enrolled' ? null : loaded.device;
  const { routes, controls } = (view.own && view.scan.accounts[0]?.evaluation) ?? view.scan.device.evaluation;
  const excepted = exceptionStatus(root, trust);
  return {
    ...judged,
    locks: withOverdue(judged.locks, excepted),
    ...excepted,
    findings: view.findings,
    ...view.survey,
    device: enrolled && {
      id: enrolled.device,
      server: enrolled.server,
      leaseExpiresAt: trust?.lease?.expiresAt ?? null,
      lastTampering: summary?.lastTampering ?? null,
    },
    own: view.own,
    learning: learningOf(installedPolicyOf(root, trust), currentPlatform()),
    routes,
    settings: controls,
    monitoring: monitoringOf(view.scan) ?? null,
    refused: refusedHosts(root, trust),
    remembered: view.scan.accounts.flatMap(rememberedAccount),
    polling: await daemonPolling(root),
    scannedAt: view.scan.startedAt,
  };
}

async function rootsView(root: Root, trust: Trust | null): Promise<View> {
  const all = await scan(root, trust);
  return { ...joinScan(all), scan: all, own: null };
}

/**
 * The caller's own result, lowered by the other accounts: as far as the caller can read them, and by root's last scan.
 */
async function usersView(root: Root, trust: Trust | null, summary: Summary | null): Promise<View> {
  const caller = callingAccount(root);
  const last = summary?.lastScan;
  const isFresh = last && Math.abs(Date.now() - Date.parse(last.at)) < SILENCE_MS;
  const recorded = isFresh && last.digest === trust?.grant?.policy.digest ? last : undefined;
  const all = await scan(root, trust);

  const mine = all.accounts.filter(({ account }) => account.uid === caller?.uid);
  const rest = all.accounts.filter((each) => !mine.includes(each));
  const own = { ...all, accounts: mine };
  const joined = joinScan(own);
  const worsened = worsenedBy({ ...all, accounts: rest }, recorded !== undefined);
  const seen = withOtherAccounts(joined, worsened, all.startedAt);
  return {
    ...joined,
    ...(recorded ? withOtherAccounts(seen, recorded, recorded.at) : seen),
    scan: own,
    own: { user: caller?.name ?? null, locks: joined.locks, othersScannedAt: recorded?.at ?? null },
  };
}
