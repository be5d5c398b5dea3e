// Accounts as `/etc/passwd` lists them, and the one that is calling.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import type { ClientPlace } from './processes.js';
import type { Root } from './root.js';
import { smallTextOf } from './small-file.js';

export interface Account {
  name: string;
  uid: number;
  gid: number;
  /** An inside path. */
  home: string;
  shell?: string;
  /**
   * How the scan knows of it. `local`: this machine's own list. `directory`: a directory service answers for it.
   * `remembered`: one did, and does not just now.
   */
  origin?: 'local' | 'directory' | 'remembered';
  /** The clients that it runs, and those that earlier scans saw it run. */
  clientPlaces?: ClientPlace[];
  /** Those that earlier scans found, in case the client's own list has lost them. */
  knownProjects?: KnownProject[];
}

export interface KnownProject {
  folder: string;
  trusted: boolean;
  /** Since when only the scan's memory has it. */
  unlistedAt?: string;
}

export const NOBODY = { uid: 65_534, gid: 65_534 };

export function parsePasswd(text: string): Account[] {
  return text.split(/\r?\n/).flatMap((line) => {
    const [name = '', , uid = '', gid = '', , home = '', shell = ''] = line.split(':');
    const valid = /^[^#+-]/.test(name) && /^\d+$/.test(uid) && /^\d+$/.test(gid) && home.startsWith('/');
    return valid ? [{ name, uid: Number(uid), gid: Number(gid), home, shell }] : [];
  });
}

/** The accounts in `etc/passwd` under `--root`. With no such file there are none. */
export function accountsUnder(root: Root): Account[] {
  try {
    return parsePasswd(readFileSync(root.host('/etc/passwd'), 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  }
}

/** Null when no account has the uid. `id` also knows the accounts of a directory service. */
export async function accountName(root: Root, uid: number): Promise<string | null> {
  const name =
    root.folder === null
      ? await new Promise<string>((resolve) => {
          execFile('/usr/bin/id', ['-nu', String(uid)], { timeout: 3000, env: {} }, (error, stdout) =>
            resolve(error ? '' : stdout),
          );
        })
      : accountsUnder(root).find((account) => account.uid === uid)?.name;
  return name?.trim().slice(0, 256) || (uid === 0 ? 'root' : null);
}

/** The groups that list the account in `etc/group` under `--root`. */
export function groupsUnder(root: Root, name: string): number[] {
  return smallTextOf(root.host('/etc/group'), 16)
    .split(/\r?\n/)
    .map((line) => line.split(':'))
    .flatMap(([, , gid = '', members = '']) =>
      /^\d+$/.test(gid) && members.split(',').includes(name) ? [Number(gid)] : [],
    );
}

const NO_LOGIN = /\/(nologin|false|true|null|sync|halt|shutdown|uucico)$/;

/** A service account cannot. `sudo -u` still starts a client for it. */
export function canLogIn({ shell = '' }: Account): boolean {
  return !NO_LOGIN.test(shell);
}

/** The caller as the account list has it, never as `HOME` or `USER` claim. Null when it is not listed. */
export function callingAccount(root: Root): Account | null {
  if (root.folder !== null) return accountsUnder(root).find(({ uid }) => uid === process.geteuid?.()) ?? null;
  try {
    const { username, uid, gid, homedir, shell } = userInfo();
    return { name: username, uid, gid, home: homedir, ...(shell && { shell }) };
  } catch {
    return null;
  }
}
