import { SILENCE_MS, type Finding, type Locks, type Survey } from '@lockstep/model';
import type { Control, OpenRoute } from '@lockstep/targets';
import type { Incident, Monitoring, Trust } from '@lockstep/trust';
import { callingAccount } from '../../host/accounts.js';
import type { Root } from '../../host/root.js';
import { forEnrolled, judge, monitoringOf, type Judgement } from '../../report/assess.js';
import { worsenedBy, withOtherAccounts } from '../../report/other-accounts.js';
import { standingOf, type DeviceStanding } from '../../report/verdict.js';
import { scan, type Scan } from '../../scan/scan.js';
import { lastAttempt } from '../../state/daemon-status.js';
import { readSummary, type Summary } from '../../state/ledger.js';
import { storedProofs } from '../../state/proofs.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { exceptionStanding, withOverdue, type ExceptionStanding } from './exceptions.js';
import { refusedHosts, type RefusedHost } from './extensions.js';

export interface Status extends DeviceStanding, ExceptionStanding, Survey {
  findings: Finding[];
  device: {
    id: string;
    server: string;
    leaseExpiresAt: string | null;
    lastTampering: Incident | null;
  } | null;
  /** For a caller who is not root: the locks as they hold for them alone. Only their findings are listed. */
  own: { user: string | null; locks: Locks; othersScannedAt: string | null } | null;
  /** Why a held lock is only `observed`. */
  routes: OpenRoute[];
  /** For each sandbox setting, whether a local change would take effect. */
  settings: Control[];
  /** The settings that a revision which is not installed would stop. Like `findings`, only the caller's. */
  monitoring: Monitoring | null;
  /** The hosts that the caller's own extensions were refused in the last day. */
  refused: RefusedHost[];
  scannedAt: string;
}

interface View extends Judgement, Pick<Status, 'own'> {
  scan: Scan;
}

export async function status(root: Root): Promise<Status> {
  const loaded = await loadPublicTrust(root);
  const trust = loaded.state === 'verified' ? loaded.trust : null;
  const summary = readSummary(root);
  const view = root.callerIsRoot ? await rootsView(root, trust) : await usersView(root, trust, summary);

  const standing: DeviceStanding =
    loaded.state === 'not-enrolled'
      ? { verdict: 'unmanaged', policy: null, locks: view.locks, runtimes: {}, doubts: [], proofs: [] }
      : standingOf(
          trust,
          summary,
          forEnrolled(view.locks, trust),
          storedProofs(root, trust?.grant?.policy),
          view.runtimes,
        );
  const attempt = loaded.state === 'not-enrolled' ? lastAttempt(root) : null;
  if (attempt) standing.doubts.push(`${attempt.message} (The daemon's last attempt, at ${attempt.at}.)`);
  if (loaded.state === 'refused') standing.doubts.unshift(loaded.message);
  const enrolled = loaded.state === 'not-enrolled' ? null : loaded.device;
  const { routes, controls } = (view.own && view.scan.accounts[0]?.evaluation) ?? view.scan.device.evaluation;
  const excepted = exceptionStanding(root, trust);
  return {
    ...standing,
    locks: withOverdue(standing.locks, excepted),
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
    routes,
    settings: controls,
    monitoring: monitoringOf(view.scan) ?? null,
    refused: refusedHosts(root, trust),
    scannedAt: view.scan.startedAt,
  };
}

async function rootsView(root: Root, trust: Trust | null): Promise<View> {
  const all = await scan(root, trust);
  return { ...judge(all), scan: all, own: null };
}

/** Other accounts count as far as this caller can read them, and beyond that as root last saw them. */
async function usersView(root: Root, trust: Trust | null, summary: Summary | null): Promise<View> {
  const caller = callingAccount(root);
  const last = summary?.lastScan;
  const isFresh = last && Math.abs(Date.now() - Date.parse(last.at)) < SILENCE_MS;
  const recorded = isFresh && last.digest === trust?.grant?.policy.digest ? last : undefined;
  const all = await scan(root, trust);

  const mine = all.accounts.filter(({ account }) => account.uid === caller?.uid);
  const rest = all.accounts.filter((each) => !mine.includes(each));
  const own = { ...all, accounts: mine };
  const judgement = judge(own);
  const worsened = worsenedBy({ ...all, accounts: rest }, recorded !== undefined);
  const seen = withOtherAccounts(judgement, worsened, all.startedAt);
  return {
    ...judgement,
    ...(recorded ? withOtherAccounts(seen, recorded, recorded.at) : seen),
    scan: own,
    own: { user: caller?.name ?? null, locks: judgement.locks, othersScannedAt: recorded?.at ?? null },
  };
}
