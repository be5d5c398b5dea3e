// One account's settings, projects and clients.
import type { Json } from '@lockstep/model';
import type { Gap, UserSnapshot } from '@lockstep/targets';
import type { Account, KnownProject } from '../../host/accounts.js';
import { under, type Files } from '../../host/files.js';
import { accountClients } from './clients.js';
import { findExtensions, findFlagExtensions } from './extensions/find.js';
import { findProjects } from './projects.js';
import { flagSources, type RecentSession } from './sessions.js';
import {
  configurationOf,
  type Configuration,
  ownSources,
  scanProject,
  type ProjectReuse,
} from './settings-files.js';
import { straysAt, type System } from './systems/system.js';

const MISPLACED = [
  '.claude/settings.jsonc',
  '.claude/settings.yaml',
  '.config/claude/settings.json',
  '.config/claude-code/settings.json',
];

/** Of the ways in which sessions were started, for one account. */
const MOST_CONFIGURATIONS = 20;
const MOST_FLAG_SETS = 100;

export interface AccountSnapshot extends UserSnapshot {
  /** The projects of the client's list and of earlier scans. A thread's checkout counts only while the thread is open. */
  known: KnownProject[];
  /** Those that the client's own list leads to. */
  listed: ReadonlySet<string>;
  /** What its user has damaged or closed, and can as easily bring back, and what is out of the scan's reach. */
  hidden: string[];
  /** The client's list of projects, if it is whole, with all that the scan took from it. */
  list?: { file: string; state: Json };
}

interface AccountOptions {
  threadCheckouts?: readonly string[];
  configuration?: Configuration;
  /** It is given all of the account's own that its projects are judged by. */
  reuseFor?: (own: unknown) => ProjectReuse | undefined;
}

export function clientsOf(files: Files, { name, home, clientPlaces }: Account): UserSnapshot['clients'] {
  return accountClients(files, home, clientPlaces).map((client) => ({ ...client, user: name }));
}

export function scanAccount(
  files: Files,
  system: System,
  account: Account,
  inside: (path: string) => string,
  { threadCheckouts = [], configuration = configurationOf(account.home), reuseFor }: AccountOptions = {},
): AccountSnapshot {
  const { name, uid, home } = account;
  // First, so that these are the last files to go unwatched.
  const sources = ownSources(files, system, account, configuration);
  const clients = clientsOf(files, account);
  const reuse = reuseFor?.([sources, clients]);
  const { folders, listed, state, damaged, closed, strays, gaps } = findProjects(
    files,
    configuration.stateFile,
    inside,
    account.knownProjects,
  );
  const known = [...folders].map(([folder, trusted]) => ({ folder, trusted }));
  for (const { path, stats, obstacle, fix, closedBy } of threadCheckouts.map((folder) =>
    files.find(folder),
  )) {
    if (closedBy) closed.push(closedBy);
    else if (obstacle) gaps.push({ file: path.slice(0, 300), reason: obstacle, fix });
    // An agent works there, so its settings are taken to apply.
    if (stats?.isDirectory()) folders.set(path, true);
  }
  const realHome = files.find(home).path;
  if (files.find(under(home, '.claude/settings.local.json')).stats && !folders.has(realHome))
    folders.set(realHome, false);
  const projects = [...folders].map(([folder, trusted]) =>
    scanProject(files, folder, trusted, home, inside, reuse),
  );
  const found = findExtensions(files, { home, configuration, state, sources, projects }, inside);
  const unread = [...sources, ...projects.flatMap((project) => project.sources)].filter(
    (source) => source.state === 'unscanned',
  );
  const managedNames = [...new Set([realHome, ...folders.keys()])].map((folder) =>
    under(folder, '.claude/managed-settings.json'),
  );
  return {
    name,
    home,
    sources,
    projects,
    extensions: found.extensions,
    clients,
    strays: [
      ...strays,
      ...straysAt(files, managedNames, "managed settings count only in the system's managed folder"),
      ...straysAt(
        files,
        MISPLACED.map((path) => under(home, path)),
        "a user's settings are in ~/.claude/settings.json",
      ),
    ],
    gaps: [...gaps, ...found.gaps],
    known,
    listed,
    hidden: [
      ...damaged,
      ...closed.filter(({ stats }) => stats?.uid === uid).map(({ path }) => path),
      ...[...gaps, ...unread].map(({ file }) => file),
    ],
    list: state === undefined ? undefined : { file: configuration.stateFile, state },
    realPath: reuse?.realPath ?? ((path) => files.find(path).path),
    notesOf: reuse?.notesOf,
  };
}

/**
 * The account as its sessions saw it where that differs from the usual: one snapshot for each other configuration
 * folder, and one for each set of flags. Each is judged by itself, so that none can make up for a fault of another.
 */
export function scanSessions(
  files: Files,
  system: System,
  account: Account,
  inside: (path: string) => string,
  sessions: readonly RecentSession[],
  reuseFor?: AccountOptions['reuseFor'],
): (UserSnapshot & Pick<AccountSnapshot, 'list'>)[] {
  const { name, home } = account;
  const realPath = (path: string): string => files.find(path).path;
  const moved = [...new Set(sessions.flatMap(({ configuration }) => configuration ?? []))]
    .filter((folder) => files.find(folder).stats?.isDirectory())
    .slice(0, MOST_CONFIGURATIONS)
    .map((folder) => {
      const knownProjects = projectsOf(sessions.filter(({ configuration }) => configuration === folder));
      return scanAccount(files, system, { ...account, knownProjects }, inside, {
        configuration: configurationOf(home, folder),
        reuseFor,
      });
    });

  const seen = new Set<string>();
  const flagged = sessions.filter(({ project, configuration, flags }) => {
    // A loop of starts may give each the same settings, in a temporary file of its own.
    const isGone = flags?.copy && flags.settings && !files.find(flags.settings).stats;
    const identity = JSON.stringify([
      project,
      configuration,
      { ...flags, pid: 0, ...(isGone && { settings: 0 }) },
    ]);
    return flags && seen.size < seen.add(identity).size;
  });
  const withFlags = flagged.slice(0, MOST_FLAG_SETS).flatMap((session): UserSnapshot[] => {
    const { path: folder, stats } = files.find(session.project);
    if (!session.flags) return [];
    const configuration = configurationOf(home, session.configuration);
    const given = flagSources(files, folder, session.flags);
    // What cannot be read of the account's own files is a gap in another snapshot, if it matters.
    const own = ownSources(files, system, account, configuration).filter(({ state }) => state === 'read');
    const sources = [...own, ...given.sources];
    const { extensions, gaps } = findFlagExtensions(
      files,
      { home, configuration, sources },
      session.flags,
      inside,
    );
    const projects = stats?.isDirectory() ? [scanProject(files, folder, true, home, inside)] : [];
    return [
      {
        name,
        home,
        sources,
        projects,
        extensions,
        realPath,
        gaps: session.isRunning ? [...given.gaps, ...gaps] : [],
      },
    ];
  });
  const tooMany: Gap = {
    file: `the flags of all of ${name}'s sessions`,
    reason: `over ${MOST_FLAG_SETS} sessions run with different ones`,
    fix: 'End some of those sessions of Claude Code.',
  };
  const unread = flagged[MOST_FLAG_SETS]?.isRunning
    ? [{ name, home, sources: [], projects: [], gaps: [tooMany] }]
    : [];
  return [...moved, ...withFlags, ...unread];
}

/** Whether a project is trusted is for the client's own list to say. */
export function projectsOf(sessions: readonly RecentSession[]): KnownProject[] {
  return [...new Set(sessions.map(({ project }) => project))].map((folder) => ({ folder, trusted: false }));
}
