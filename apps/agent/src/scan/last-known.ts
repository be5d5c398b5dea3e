// What a scan remembers of each account, and what of that stands in a later scan which cannot see it. No I/O.
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import {
  breaksLock,
  DEFAULT_TARGET,
  LOCK_NAMES,
  mapLocks,
  reportedTargets,
  worstLocks,
  type Finding,
  type Lock,
  type LockName,
  type Locks,
} from '@lockstep/model';
import { CONFINING, containsPath } from '@lockstep/settings';
import { canLogIn, type Account, type KnownProject } from '../host/accounts.js';
import { MEMORY_MS, type LastRead, type Remembered } from '../state/scan-memory.js';
import { mapRuntimes } from '../targets/registry.js';
import type { AccountScanned, DeviceScanned } from './messages.js';

/** For one account. What breaks a lock comes first, so a flood of the harmless pushes no lapse out. */
const MAX_FINDINGS = 100;
const MAX_PROJECTS = 1000;
/** While nothing changes, the time of a reading is renewed this often, and the memory is not written in between. */
const RENEW_MS = 5 * 60_000;

type SomeLocks = Partial<Locks>;

/** When what was last seen at this time stops counting. */
export const standsUntil = (at: string): string => new Date(Date.parse(at) + MEMORY_MS).toISOString();

/** The memory without what has run out. A time in the future, from a clock that was wrong, counts as now. */
export function unexpired(memory: readonly Remembered[], now: string): Remembered[] {
  const past = <Time extends string | undefined>(at: Time): Time | string =>
    at !== undefined && at > now ? now : at;
  const stands = (at: string | undefined): boolean => at === undefined || standsUntil(at) > now;
  return memory
    .filter(({ unresolvedAt }) => stands(unresolvedAt))
    .map(({ account, unresolvedAt, last }) => ({
      account: {
        ...account,
        knownProjects: account.knownProjects
          ?.filter(({ unlistedAt }) => stands(unlistedAt))
          .map((project) => ({ ...project, unlistedAt: past(project.unlistedAt) })),
      },
      unresolvedAt: past(unresolvedAt),
      last:
        last && stands(last.at)
          ? {
              ...last,
              at: past(last.at),
              findings: last.findings
                .filter(({ lastSeenAt }) => stands(lastSeenAt))
                .map((finding) => ({ ...finding, lastSeenAt: past(finding.lastSeenAt) })),
            }
          : undefined,
    }));
}

/**
 * The projects to remember: those that the scan found, and those known before. One that the client no longer lists
 * runs out, unless it still breaks a lock.
 */
export function projectsToRemember(
  { knownProjects = [] }: Account,
  scanned: readonly KnownProject[],
  listed: ReadonlySet<string>,
  findings: readonly Finding[],
  now: string,
): KnownProject[] {
  const files = [...new Set(findings.filter(breaksLock).map(({ file }) => file))].slice(0, MAX_FINDINGS);
  // A project also loads files of the folders above it, such as `.mcp.json`.
  const [holders, above] = [
    files.map((file) => file.split(/[\\/]\.claude[\\/]/)[0]),
    files.map((file) => dirname(file)),
  ];
  const rankOf = (folder: string): number =>
    holders.includes(folder) || above.includes(folder)
      ? 0
      : above.some((each) => containsPath(each, folder))
        ? 1
        : 2;
  const known = new Map(knownProjects.map((project) => [project.folder, project]));
  const all = new Map([...known, ...scanned.map((project) => [project.folder, project] as const)]);
  return [...all.values()]
    .map(({ folder, trusted }) => {
      const rank = rankOf(folder);
      const unlistedAt =
        listed.has(folder) || rank === 0 ? undefined : (known.get(folder)?.unlistedAt ?? now);
      return { rank, project: { folder, trusted, unlistedAt } };
    })
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_PROJECTS)
    .map(({ project }) => project);
}

/** The account's result, lowered by what was last known of the files that the scan cannot see now. */
export function withLastKnown(scanned: AccountScanned, last: LastRead | undefined): AccountScanned {
  const { account, home, evaluation } = scanned;
  if (!last || !home) return scanned;
  const isRead = home.state === 'read';
  const isHidden = ({ file }: Finding): boolean =>
    !isRead || home.hidden.some((path) => containsPath(path, file));
  const why = isRead
    ? 'The file is now damaged, closed or out of reach'
    : `Lockstep cannot read ${account.home}, the home of ${account.name}, because ${home.why}`;
  const marked = (text: string, at: string): string =>
    `${text} This is old: it was last seen at ${at}, and stands until ${standsUntil(at)}. ${why}.`;

  const identity = ({ file, key, value, message }: Finding): string =>
    JSON.stringify([file, key, value, message]);
  const hidden = last.findings.filter(isHidden);
  if (isRead && hidden.length === 0) return scanned;
  const fresh = new Set(evaluation.findings.map(identity));
  const old = hidden
    .filter((finding) => !fresh.has(identity(finding)))
    .map((finding) => ({ ...finding, lastSeenAt: finding.lastSeenAt ?? last.at }));
  const brokenByOld = (name: LockName): Lock | undefined => {
    const breach = old.find(
      (each) =>
        breaksLock(each) && (each.lock === name || (each.lock === 'sandbox' && CONFINING.includes(name))),
    );
    return (
      breach && {
        state: 'broken',
        basis: null,
        reason: marked(`${breach.file}: ${breach.message}`, breach.lastSeenAt),
      }
    );
  };
  const lowered = (locks: Locks, were: SomeLocks = {}, otherwise?: typeof brokenByOld): Locks => {
    const standing = mapLocks((name): Lock => {
      // The policy may since have dropped the lock.
      if (['off', 'exempt'].includes(locks[name].state)) return locks[name];
      const was = isRead ? undefined : were[name];
      return (was && { ...was, reason: marked(was.reason, last.at) }) ?? otherwise?.(name) ?? locks[name];
    });
    return worstLocks(locks, [standing]);
  };
  return {
    ...scanned,
    evaluation: {
      ...evaluation,
      locks: lowered(evaluation.locks, last.locks[DEFAULT_TARGET], brokenByOld),
      findings: [...old, ...evaluation.findings],
    },
    runtimes: mapRuntimes(scanned.runtimes, (report, name) => ({
      ...report,
      locks: lowered(report.locks, last.locks[name]),
    })),
  };
}

/** What to remember after this scan. `scanned` is the scanner's own result, with nothing old in it. */
export function remember(
  scanned: AccountScanned,
  device: DeviceScanned,
  before: Remembered | undefined,
  now: string,
): Remembered {
  const { account, home } = scanned;
  const unresolvedAt = unresolvedSince(account, before, now);
  if (home?.state !== 'read') return { account, unresolvedAt, last: before?.last };

  const locks: LastRead['locks'] = {
    [DEFAULT_TARGET]: differing(scanned.evaluation.locks, device.evaluation.locks),
  };
  for (const { name, locks: own } of reportedTargets(scanned.runtimes))
    locks[name] = differing(own, device.runtimes?.[name]?.locks);
  const findings = withLastKnown(scanned, before?.last)
    .evaluation.findings.filter(({ user }) => user === account.name)
    .sort((a, b) => Number(breaksLock(b)) - Number(breaksLock(a)))
    .slice(0, MAX_FINDINGS);
  const last = { at: now, home: home.mark, locks, findings };
  const at = before?.last?.at ?? now;
  const isSame =
    Date.parse(now) - Date.parse(at) < RENEW_MS && isSameData({ ...last, at }, before?.last ?? null);
  return { account, unresolvedAt, last: isSame ? { ...last, at } : last };
}

/** A person's directory account is kept while its home is not there yet, because no list would name it again. */
export function rememberSkipped(account: Account, before: Remembered | undefined, now: string): Remembered[] {
  if ((account.origin ?? 'local') === 'local' || !canLogIn(account)) return [];
  return [
    { account: { ...account, knownProjects: [] }, unresolvedAt: unresolvedSince(account, before, now) },
  ];
}

/** As they would be stored. */
export function isSameData(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}

function unresolvedSince(
  { origin }: Account,
  before: Remembered | undefined,
  now: string,
): string | undefined {
  return origin === 'remembered' ? (before?.unresolvedAt ?? now) : undefined;
}

function differing(locks: Locks, base: Locks | undefined): SomeLocks {
  const names = LOCK_NAMES.filter((name) => locks[name].state !== base?.[name].state);
  return Object.fromEntries(names.map((name) => [name, locks[name]]));
}
