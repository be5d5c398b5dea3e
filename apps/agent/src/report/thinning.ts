// What the queue gives up when it is full, as pure functions. Anyone who can edit their own settings can fill it, so
// nothing here may depend on age alone.
import {
  countFindings,
  groupsThatFit,
  LOCK_NAMES,
  mapLocks,
  worstOfTargets,
  type Locks,
} from '@lockstep/model';
import { failedProofs, type Report } from '@lockstep/trust';

/** As much of a reason as the server gives as a lapse's cause. */
const MAX_REASON = 1000;
const MAX_FINDINGS_BYTES = 1000;

/** The same report without its lists. It keeps its place in the chain, and all that the server's history is made of. */
export function abridged<R extends Pick<Report, 'locks' | 'runtimes' | 'findings' | 'survey' | 'monitoring'>>(
  report: R,
): R {
  const { survey, monitoring, runtimes } = report;
  const findings = groupsThatFit(
    report.findings.filter(({ effect }) => effect === 'widens'),
    MAX_FINDINGS_BYTES,
  );
  return {
    ...report,
    locks: withShortReasons(report.locks),
    runtimes:
      runtimes &&
      Object.fromEntries(
        Object.entries(runtimes).map(([name, own]) => [
          name,
          own && { file: own.file, locks: withShortReasons(own.locks), clients: [] },
        ]),
      ),
    findings,
    survey: survey && {
      sandbox: survey.sandbox,
      clients: [],
      shadowedBy: [],
      outside: [],
      ...(survey.extensions && {
        extensions: [],
        omittedExtensions: (survey.omittedExtensions ?? 0) + survey.extensions.length,
      }),
      accounts: survey.accounts,
      projects: survey.projects,
      omittedFindings: survey.omittedFindings + countFindings(report.findings) - countFindings(findings),
    },
    monitoring: monitoring && {
      ...monitoring,
      stopped: [],
      extensions: monitoring.extensions && [],
      unjudged: monitoring.unjudged + monitoring.stopped.length + (monitoring.extensions?.length ?? 0),
    },
  };
}

function withShortReasons(locks: Locks): Locks {
  return mapLocks((name) => ({ ...locks[name], reason: locks[name].reason.slice(0, MAX_REASON) }));
}

export interface ReportedState {
  /** The same for reports that give a device the same state. It leaves out reasons, which a user can vary at will. */
  key: string;
  isLapse: boolean;
}

export function stateOf(report: Omit<Report, 'counter'>): ReportedState {
  const locks = worstOfTargets(report);
  const proofFailed = failedProofs(report).length > 0;
  return {
    key: JSON.stringify([
      LOCK_NAMES.map((name) => [locks[name].state, locks[name].basis]),
      proofFailed,
      report.policy?.digest,
      report.refusal?.code,
      report.incidents.map(({ code }) => code),
    ]),
    isLapse: proofFailed || LOCK_NAMES.some((name) => ['broken', 'unavailable'].includes(locks[name].state)),
  };
}

/**
 * Successive reports in the order in which to drop them: repeats, then returns to a state that an earlier one has, and
 * last the first of each state. In each of these groups lapses go last, and the oldest first. The newest never goes.
 */
export function inDroppingOrder<T extends ReportedState>(reports: readonly T[]): T[] {
  const seen = new Set<string>();
  const ranked = reports.slice(0, -1).map((report, index) => {
    const novelty = report.key === reports[index - 1]?.key ? 0 : seen.has(report.key) ? 1 : 2;
    seen.add(report.key);
    return { report, rank: 2 * novelty + Number(report.isLapse) };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ report }) => report);
}
