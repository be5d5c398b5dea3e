// Who is running the command, where, and with which settings of their own. Every path here is the host's.
import { join } from 'node:path';
import { parseSettingsFile, type SettingsSource } from '@lockstep/effective';
import { realLocation } from '@lockstep/runtime';
import type { Scope } from '@lockstep/settings';
import { accountsUnder, callingAccount } from '../machine/accounts.js';
import { Root } from '../machine/root.js';
import { foldersIn } from './repository.js';
import { readSmallFile } from '../machine/small-file.js';

/** Stands for the home of a caller who is in no account list. */
const NO_HOME = '/nonexistent/lockstep';

export interface Caller {
  listed: boolean;
  home: string;
  /** Where a deny of `~/x` applies: the caller's home, or every home when it is unknown whose they are. */
  homes: string[];
  project: string;
  /** Read once: what a running command does to these files cannot reach it. */
  sources: SettingsSource[];
}

export function findCaller(root: Root): Caller {
  const account = callingAccount(root);
  const home = realLocation(root.host(account?.home ?? NO_HOME));
  const project = process.cwd();
  const files: [Scope, string][] = account ? [['user', join(home, '.claude/settings.json')]] : [];
  // Under `--root`, the `.claude` folder in the caller's real home is no project's.
  const realHome = root.folder === null ? undefined : callingAccount(Root.open(undefined))?.home;
  if (realHome === undefined || realLocation(realHome) !== project) {
    if (project !== home) files.push(['project', join(project, '.claude/settings.json')]);
    files.push(['local', join(project, '.claude/settings.local.json')]);
  }
  const sources = files.map(([scope, file]): SettingsSource => {
    const inside = root.inside(file);
    const found = readSmallFile(inside === null ? file : hostOrSelf(root, inside));
    return { scope, file, ...(found.state === 'read' ? parseSettingsFile(found.bytes) : found) };
  });
  return { listed: account !== null, home, homes: account ? [home] : everyHome(root), project, sources };
}

/** `Root.host`, but a loop of links is left for the kernel to refuse. */
export function hostOrSelf(root: Root, inside: string): string {
  try {
    return root.host(inside);
  } catch {
    return root.place(inside);
  }
}

function everyHome(root: Root): string[] {
  // System accounts have homes such as `/` and `/bin`.
  const people = accountsUnder(root).filter(({ uid, home }) => (uid === 0 || uid >= 500) && home !== '/');
  const homes = [...people.map(({ home }) => root.host(home)), ...foldersIn(root.host('/home'))];
  return [...new Set(homes.map(realLocation))];
}
