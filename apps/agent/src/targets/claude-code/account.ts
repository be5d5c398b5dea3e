// One account's settings, projects and clients.
import type { UserSnapshot } from '@lockstep/targets';
import type { Account, KnownProject } from '../../host/accounts.js';
import { under, type Files } from '../../host/files.js';
import { accountClients } from './clients.js';
import { findExtensions } from './extensions/find.js';
import { findProjects } from './projects.js';
import { ownSources, scanProject } from './settings-files.js';
import { straysAt, type System } from './systems/system.js';

const MISPLACED = [
  '.claude/settings.jsonc',
  '.claude/settings.yaml',
  '.config/claude/settings.json',
  '.config/claude-code/settings.json',
];

export interface AccountSnapshot extends UserSnapshot {
  /** The projects of the client's list and of earlier scans. A thread's checkout counts only while the thread is open. */
  known: KnownProject[];
  /** Those that the client's own list leads to. */
  listed: ReadonlySet<string>;
  /** What its user has damaged or closed, and can as easily bring back, and what is out of the scan's reach. */
  hidden: string[];
}

export function clientsOf(files: Files, { name, home, clientPlaces }: Account): UserSnapshot['clients'] {
  return accountClients(files, home, clientPlaces).map((client) => ({ ...client, user: name }));
}

export function scanAccount(
  files: Files,
  system: System,
  account: Account,
  inside: (path: string) => string,
  threadCheckouts: readonly string[] = [],
): AccountSnapshot {
  const { name, uid, home } = account;
  // First, so that these are the last files to go unwatched.
  const sources = ownSources(files, system, account);
  const { folders, listed, state, damaged, closed, strays, gaps } = findProjects(
    files,
    home,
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
  const projects = [...folders].map(([folder, trusted]) => scanProject(files, folder, trusted, home, inside));
  const found = findExtensions(files, { home, state, sources, projects }, inside);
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
    clients: clientsOf(files, account),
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
    realPath: (path) => files.find(path).path,
  };
}
