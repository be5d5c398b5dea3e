// The spool is how an ordinary account asks the agent for something: it drops a file in one folder, and root leaves
// the answer in another. The owner of the file is the asker.
import { chmodSync, existsSync, opendirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder } from '@lockstep/disk';
import { CALLERS_FOLDER } from '../../host/callers.js';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { STATE } from '../files.js';
import { keepStateFolders } from '../folders.js';

const FOLDER = join(LAYOUT.stateFolder, 'spool');

/** The spool's places, as inside paths. Only root can list the requests and answers, and their names cannot be guessed. */
export const SPOOL = {
  requests: join(FOLDER, 'requests'),
  answers: join(FOLDER, 'answers'),
  /** What each account may read of its own state while no daemon runs. */
  views: join(FOLDER, 'views'),
  /** Each account's counts of what it was refused. An account lists it to find its own. */
  activity: join(FOLDER, 'activity'),
  /** Holds the daemon's process id while it runs. */
  daemon: join(FOLDER, 'daemon.pid'),
  /** A lock for each asker, and folders that someone made among the requests. */
  work: join(LAYOUT.privateFolder, 'spool'),
} as const;

const MODES = {
  [FOLDER]: 0o755,
  // Sticky, so that nobody removes or replaces another's request.
  [SPOOL.requests]: 0o1733,
  [CALLERS_FOLDER]: 0o1733,
  [SPOOL.activity]: 0o1777,
  [SPOOL.answers]: 0o711,
  [SPOOL.views]: 0o711,
  [SPOOL.work]: 0o700,
};

/** For root: makes the folders, and puts their modes right. */
export function keepSpoolFolders(root: Root): void {
  keepStateFolders(root);
  for (const [folder, mode] of Object.entries(MODES)) {
    const path = root.host(folder);
    makeFolder(path, mode);
    // On Windows the mode never matches, and each change would wake the daemon's own watch.
    if ((statSync(path).mode & 0o7777) !== mode && process.platform !== 'win32') chmodSync(path, mode);
  }
}

/** For root: whether any activity waits to be counted or sent. If none does, none of its code need be loaded. */
export function activityWaits(root: Root): boolean {
  const folders = [SPOOL.activity, STATE.activityTaken].map((folder) => root.host(folder));
  return existsSync(root.host(STATE.activityQueue)) || folders.some(hasEntries);
}

function hasEntries(path: string): boolean {
  if (!existsSync(path)) return false;
  const folder = opendirSync(path);
  try {
    return folder.readSync() !== null;
  } finally {
    folder.closeSync();
  }
}
