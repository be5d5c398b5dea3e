// Turns a scan into the content of a report: joins the accounts' results, and cuts each list to a size that fits.
import {
  countFindings,
  EXTENSION_STATES,
  groupFindings,
  groupsThatFit,
  inDoubt,
  worstLocks,
  type Extension,
  type Finding,
  type Locks,
  type Runtimes,
  type Survey,
} from '@lockstep/model';
import { joinEvaluations } from '@lockstep/targets';
import { sha256Hex, type Monitoring, type Report, type Trust } from '@lockstep/trust';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { readSmallFile } from '../host/small-file.js';
import type { Scan } from '../scan/scan.js';
import type { WorsenedByTarget } from '../state/ledger.js';
import { mapRuntimes } from '../targets/registry.js';
import { worsenedBy } from './other-accounts.js';

/** With the survey, this keeps a signed report under its size limit. */
const MAX_FINDINGS_BYTES = 700_000;
const MAX_CLIENTS_BYTES = 200_000;
const MAX_EXTENSIONS_BYTES = 150_000;
const MAX_STOPPED_BYTES = 100_000;
/** Listed for each optional target. Every copy still counts for the locks. */
const MAX_TARGET_CLIENTS = 20;

export interface Assessment extends Pick<
  Report,
  'scannedAt' | 'installedHash' | 'locks' | 'runtimes' | 'findings' | 'survey' | 'monitoring'
> {
  /** For the public summary. */
  worsened: WorsenedByTarget;
}

export interface JoinedScan {
  locks: Locks;
  runtimes: Runtimes;
  findings: Finding[];
  survey: Survey;
}

/** The device's result joined with those of the scanned accounts. */
export function joinScan({ device, accounts }: Scan): JoinedScan {
  const whole = joinEvaluations(
    device.evaluation,
    accounts.map(({ evaluation }) => evaluation),
  );
  const clients = [device, ...accounts].flatMap(({ evaluation, clients: own }) =>
    own.map((client) => ({ ...client, stopped: evaluation.stoppedClients.includes(client.path) })),
  );
  const total = (part: 'projects' | 'omittedFindings' | 'omittedExtensions'): number =>
    accounts.reduce((sum, each) => sum + each[part], 0);
  return {
    locks: whole.locks,
    runtimes: mapRuntimes(device.runtimes, (report, name) => {
      const theirs = accounts.flatMap(({ runtimes }) => runtimes?.[name] ?? []);
      return {
        ...report,
        locks: worstLocks(
          report.locks,
          theirs.map(({ locks }) => locks),
        ),
        clients: [report, ...theirs].flatMap((each) => each.clients).slice(0, MAX_TARGET_CLIENTS),
      };
    }),
    findings: whole.findings,
    survey: {
      sandbox: device.sandbox,
      clients,
      shadowedBy: whole.shadowedBy,
      outside: whole.outside,
      extensions: whole.extensions.toSorted((a, b) => rank(a) - rank(b)),
      omittedExtensions: total('omittedExtensions'),
      ...(device.wsl && { wsl: device.wsl }),
      accounts: accounts.length,
      projects: total('projects'),
      omittedFindings: total('omittedFindings'),
    },
  };
}

const rank = ({ state }: Extension): number => EXTENSION_STATES.indexOf(state);

/** What the monitored revision would stop for the scanned accounts. */
export function monitoringOf({ monitored, accounts }: Scan, maxBytes = Infinity): Monitoring | undefined {
  if (!monitored) return undefined;
  const all = accounts.flatMap(({ compared }) => compared?.stopped ?? []);
  const stopped = firstThatFit(all, maxBytes);
  const changes = accounts.flatMap(({ compared }) => compared?.extensions ?? []);
  const extensions = firstThatFit(changes, maxBytes);
  // With no account to go by, an empty list would read as good news.
  const unjudged = accounts.reduce(
    (sum, { compared }) => sum + (compared?.unjudged ?? 1),
    Number(accounts.length === 0),
  );
  const omitted = all.length - stopped.length + changes.length - extensions.length;
  return { ...monitored, stopped, extensions, unjudged: unjudged + omitted };
}

/**
 * On an enrolled device with no verified policy, a held lock is `unknown`: there is nothing to compare the files to.
 */
export function doubtWithoutPolicy(locks: Locks, trust: Trust | null): Locks {
  return trust?.grant
    ? locks
    : inDoubt(
        locks,
        'The device has no verified policy to judge its settings by. To see why, run on it as root: lockstep-agent doctor',
      );
}

/** A scan of every account, as a report takes it. */
export function assess(root: Root, trust: Trust | null, scan: Scan): Assessment {
  const { locks, runtimes, findings, survey } = joinScan(scan);
  const kept = groupsThatFit(groupFindings(findings), MAX_FINDINGS_BYTES);
  const { extensions: found = [], omittedExtensions = 0 } = survey;
  const extensions = firstThatFit(found, MAX_EXTENSIONS_BYTES);
  return {
    scannedAt: scan.startedAt,
    installedHash: installedHashOf(root),
    locks: doubtWithoutPolicy(locks, trust),
    findings: kept,
    survey: {
      ...survey,
      clients: firstThatFit(survey.clients, MAX_CLIENTS_BYTES),
      extensions,
      omittedExtensions: omittedExtensions + found.length - extensions.length,
      omittedFindings: survey.omittedFindings + findings.length - countFindings(kept),
    },
    monitoring: monitoringOf(scan, MAX_STOPPED_BYTES),
    worsened: worsenedBy(scan),
    ...(Object.keys(runtimes).length > 0 && { runtimes }),
  };
}

/** The SHA-256 of Claude Code's managed file as it is on disk. Null when that cannot be read. */
export function installedHashOf(root: Root): string | null {
  const installed = readSmallFile(root.entry(LAYOUT.managedFile), 16);
  return installed.state === 'read' ? sha256Hex(installed.bytes) : null;
}

function firstThatFit<T>(items: readonly T[], maxBytes: number): T[] {
  let bytes = 0;
  return items.filter((item) => (bytes += Buffer.byteLength(JSON.stringify(item))) <= maxBytes);
}
