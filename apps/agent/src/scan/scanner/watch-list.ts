// What the daemon should watch for one account, and the check that tells it whether a rewritten list matters.
import { dirname } from 'node:path';
import type { DiskFiles } from '../../host/files.js';
import type { Root } from '../../host/root.js';
import type { AccountSnapshot } from '../../targets/claude-code/account.js';
import { readProjectList } from '../../targets/claude-code/project-list.js';
import type { AccountScanned, ListChecked, ListJob, WatchedList } from '../messages.js';
import { digestOf } from './digest.js';
import { asAccount } from './rights.js';

/** For one account. What is beyond it is seen by the timed scan. */
const MAX_WATCHED = 3000;

/** @param dormant The projects in which no session has begun of late. Their files are the first to go unwatched. */
export function watchListOf(
  files: DiskFiles,
  snapshots: readonly Pick<AccountSnapshot, 'list'>[] = [],
  dormant: ReadonlySet<string> = new Set(),
): Pick<AccountScanned, 'watched' | 'lists'> {
  const lists = snapshots.flatMap(({ list }): WatchedList[] => {
    if (!list) return [];
    const [{ path, stats }, digest] = [files.find(list.file), digestOf(list.state)];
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
  const { state } = asAccount(root, account, (files) => readProjectList(files, file), { deadMounts });
  return { kind: 'checked', digest: state ? digestOf(state) : null };
}
