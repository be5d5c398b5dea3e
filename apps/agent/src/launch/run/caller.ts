// Who is running the command, where, and with which settings of their own. Every path here is the host's.
import { join } from 'node:path';
import type { Scope } from '@lockstep/model';
import { hostOrSelf, realLocation, type Caller, type Surroundings } from '@lockstep/runtime';
import { SESSIONS_FILE } from '@lockstep/settings';
import { parseSettingsFile, type SettingsSource } from '@lockstep/targets';
import { accountsUnder, callingAccount } from '../../host/accounts.js';
import { currentPlatform, LAYOUT } from '../../host/layout.js';
import { Root } from '../../host/root.js';
import { readSmallFile } from '../../host/small-file.js';
import { SPOOL } from '../../state/spool/folders.js';
import { launcherPaths } from '../../targets/claude-code/launcher/record.js';
import { findRepository, foldersIn } from './repository.js';

/** Stands for the home of a caller who is in no account list. */
const NO_HOME = '/nonexistent/lockstep';

/** What the agent has told the person, and not their commands. */
const ANSWERED = [SPOOL.answers, SPOOL.views];

export interface FoundCaller extends Caller {
  /** Whether the uid is in the account list. */
  listed: boolean;
  /** The machine on which it was found. */
  root: Root;
}

export function homeOf(root: Root, account = callingAccount(root)): string {
  return realLocation(root.host(account?.home ?? NO_HOME));
}

export function findCaller(root: Root): FoundCaller {
  const account = callingAccount(root);
  const home = homeOf(root, account);
  const project = process.cwd();
  const files: [Scope, string][] = account ? [['user', join(home, '.claude/settings.json')]] : [];
  // Under `--root`, the `.claude` folder in the caller's real home must not be read as a project's.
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
  return {
    platform: currentPlatform(),
    listed: account !== null,
    root,
    home,
    homes: account ? [home] : everyHome(root),
    project,
    sources,
  };
}

/** @param program The script that the launch was started by. */
export function surroundingsOf(root: Root, { project, home }: Caller, program: string): Surroundings {
  // Files that decide how the next run is confined are made read-only. A command could otherwise write them as root,
  // under `--root`, or when the agent is installed in the project.
  const inside = [LAYOUT.stateFolder, LAYOUT.managedFolder, '/etc/passwd'];
  return {
    root,
    repository: findRepository(project),
    // With the marker hidden, a client that is started in this sandbox finds that its launcher is inside one.
    hidden: [
      launcherPaths(root).marker,
      join(home, SESSIONS_FILE),
      ...[LAYOUT.privateFolder, ...ANSWERED].map((path) => root.host(path)),
    ],
    guarded: [...inside.map((path) => root.host(path)), realLocation(program), __dirname],
  };
}

function everyHome(root: Root): string[] {
  // System accounts have homes such as `/` and `/bin`.
  const people = accountsUnder(root).filter(({ uid, home }) => (uid === 0 || uid >= 500) && home !== '/');
  const homes = [...people.map(({ home }) => root.host(home)), ...foldersIn(root.host('/home'))];
  return [...new Set(homes.map(realLocation))];
}
