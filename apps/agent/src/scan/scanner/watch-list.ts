// What the daemon should watch for one account, and the check that tells it whether a rewritten list matters.
import { dirname } from 'node:path';
import type { DiskFiles } from '../../host/files.js';
import { listProcesses } from '../../host/processes.js';
import type { Root } from '../../host/root.js';
import type { AccountSnapshot } from '../../targets/claude-code/account.js';
import { readProjectList } from '../../targets/claude-code/project-list.js';
import { runningClients } from '../../targets/running-clients.js';
import type { AccountScanned, ListChecked, ListJob, WatchedList } from '../messages.js';
import { digestOf } from './digest.js';
import { asAccount } from './rights.js';

/** For one account. What is beyond it is seen by the timed scan. */
const MAX_WATCHED = 3000;

/**
 * @param dormant The projects in which no session has begun of late. Their files are the first to go unwatched.
 * @param running The account's running clients.
 */
export function watchListOf(
  files: DiskFiles,
  snapshots: readonly Pick<AccountSnapshot, 'list'>[] = [],
  dormant: ReadonlySet<string> = new Set(),
  running: readonly string[] = [],
): Pick<AccountScanned, 'watched' | 'lists'> {
  const lists = snapshots.flatMap(({ list }): WatchedList[] => {
    if (!list) return [];
    const [{ path, stats }, digest] = [files.find(list.file), listDigest(files, list, running)];
    // Through a link it may be a settings file as well, in which any key can matter.
    const isOnlyList = !files.trail.readAgain.has(path) && stats?.nlink === 1;
    return isOnlyList && digest !== null ? [{ file: list.file, path, digest }] : [];
  });
  const isDormant = (path: string): boolean =>
    dormant.has(path) || (dirname(path) !== path && isDormant(dirname(path)));
  const [first, last]: [string[], string[]] = [[], []];
  for (const path of files.watched) {
    if (first.length >= MAX_WATCHED) break;
    if (!lists.some((list) => list.path === path)) (isDormant(path) ? last : first).push(path);
  }
  // A new worktree matters less than a change of settings, and every repository has this path.
  const rank = (path: string): number => Number(path.endsWith('/worktrees/*'));
  return { watched: [...first, ...last.sort((a, b) => rank(a) - rank(b))].slice(0, MAX_WATCHED), lists };
}

export function checkList(root: Root, { account, file, deadMounts }: ListJob): ListChecked {
  const processes = listProcesses(root);
  const check = (files: DiskFiles): string | null => {
    const { state } = readProjectList(files, file);
    return state ? listDigest(files, { file, state }, runningClients(files, account, processes)) : null;
  };
  return { kind: 'checked', digest: asAccount(root, account, check, { deadMounts }) };
}

/**
 * The file's place counts, since a list that has become a link needs other watches. So do the running clients: where no
 * hook records a session, its rewrite of the list is the only sign that it has begun.
 */
function listDigest(
  files: DiskFiles,
  { file, state }: NonNullable<AccountSnapshot['list']>,
  running: readonly string[],
): string | null {
  const { path, links, stats } = files.find(file);
  return digestOf([state, path, links.map((link) => link.path), stats?.nlink, running]);
}
