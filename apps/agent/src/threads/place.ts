// Where a piece of work lies, as the caller of a command sees it.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, normalize, resolve } from 'node:path';
import { CommandError } from '@lockstep/terminal';
import { runGit, type Place } from '@lockstep/threads';
import * as z from 'zod';
import type { Root } from '../machine/root.js';
import { readSmallFile } from '../machine/small-file.js';
import { ownerOf } from './owner.js';

const folderSchema = z
  .string()
  .max(4096)
  .refine((path) => isAbsolute(path) && normalize(path) === path && !path.includes('\0'), 'not a full path');

/** git's rules for the name of a reference. */
const NO_BRANCH = /^[-/]|[/.]$|(^|\/)\.|\.lock(\/|$)|\.\.|\/\/|@\{|^(@|HEAD)$|[\p{Cc}\p{Cs} ~^:?*[\\]/u;
export const branchSchema = z
  .string()
  .min(1)
  .max(255)
  .refine((name) => !NO_BRANCH.test(name), 'git allows no branch of that name');

/** With inside paths. */
export const placeSchema = z.object({
  project: folderSchema,
  worktree: folderSchema.nullable(),
  branch: branchSchema.nullable(),
}) satisfies z.ZodType<Place>;

/** The inside path, with links followed, of a folder that a user named. It need not exist. */
export function folderNamed(root: Root, name: string): string {
  const inside = isAbsolute(name) ? resolve(name) : resolve(root.inside(process.cwd()) ?? '/', name);
  const host = root.host(inside);
  return root.inside(existsSync(host) ? realpathSync(host) : host) ?? inside;
}

export function isFolder(root: Root, folder: string): boolean {
  return existsSync(root.host(folder)) && statSync(root.host(folder)).isDirectory();
}

/** The branch that is checked out in an inside folder, or null. */
export async function branchIn(root: Root, folder: string): Promise<string | null> {
  const caller = { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0 };
  const head = await runGit({
    owner: ownerOf(root, caller, folder),
    folder: root.host(folder),
    ceiling: root.folder === null ? undefined : dirname(root.folder),
    args: ['symbolic-ref', '--quiet', 'HEAD'],
  });
  return head.outcome === 'ok' ? (/^refs\/heads\/(.+)/.exec(head.stdout)?.[1] ?? null) : null;
}

/** The repository, linked worktree and branch of the caller's working folder. Throws outside a repository. */
export async function currentPlace(root: Root): Promise<Place> {
  const start = root.inside(process.cwd());
  if (start === null) throw new CommandError('no-repository', 'This folder lies outside --root.');
  let top = start;
  while (!existsSync(root.host(join(top, '.git')))) {
    if (dirname(top) === top) throw new CommandError('no-repository', `${start} is in no git repository.`);
    top = dirname(top);
  }
  const main = mainCheckoutOf(root, top);
  return { project: main ?? top, worktree: main === null ? null : top, branch: await branchIn(root, top) };
}

/** For a linked worktree, whose marker points to `MAIN/.git/worktrees/NAME` by a host path. */
function mainCheckoutOf(root: Root, top: string): string | null {
  const marker = readSmallFile(root.host(join(top, '.git')), 1);
  const target = marker.state === 'read' ? /^gitdir: (.+)/.exec(marker.bytes.toString())?.[1] : undefined;
  if (target === undefined) return null;
  const list = dirname(resolve(root.host(top), target));
  if (basename(list) !== 'worktrees') return null;
  const store = dirname(list);
  return root.inside(basename(store) === '.git' ? dirname(store) : store);
}
