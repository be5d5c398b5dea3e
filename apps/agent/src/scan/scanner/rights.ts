import { statSync } from 'node:fs';
import { groupsUnder, type Account } from '../../host/accounts.js';
import { DiskFiles, type Ids, type MountOptions } from '../../host/files.js';
import type { Root } from '../../host/root.js';

/**
 * Runs `work`, which must be synchronous, with an account's own rights, so that a link cannot make the scan read
 * for a user what they cannot. The real uid stays root, so the user can neither signal nor trace the process.
 * A caller who is not root has only their own rights to begin with.
 */
export function asAccount<T>(
  root: Root,
  account: Account,
  work: (files: DiskFiles) => T,
  mounts: MountOptions = {},
): T {
  const { name, uid, gid } = account;
  const limitedTo = root.folder === null ? undefined : { uid, gid, groups: groupsUnder(root, name) };
  const open = (): DiskFiles =>
    new DiskFiles(root, limitedTo, { reader: limitedTo ?? ownIds(account), ...mounts });
  if (process.geteuid?.() !== 0 || uid === 0) return work(open());
  try {
    become(root, account, limitedTo?.groups ?? []);
    return work(open());
  } finally {
    becomeRoot();
  }
}

/** This process's ids, if they are all that the account has. Without its directory, its groups are not known. */
function ownIds({ uid, gid, origin }: Account): Ids | undefined {
  return process.geteuid?.() === uid && origin !== 'remembered'
    ? { uid, gid, groups: process.getgroups?.() }
    : undefined;
}

function become(root: Root, { name, uid, gid }: Account, groups: readonly number[]): void {
  try {
    if (root.folder === null)
      (process as unknown as { initgroups(user: string, gid: number): void }).initgroups(name, gid);
    else process.setgroups?.([gid, ...groups]);
    process.setegid?.(gid);
    process.seteuid?.(uid);
    if (root.folder !== null) statSync(`${root.folder}/.`);
  } catch (error) {
    if (root.folder === null) throw error;
    // The folder itself is closed to this uid, or the uid does not exist here. The mode bits still limit the reads.
    becomeRoot();
  }
}

function becomeRoot(): void {
  process.seteuid?.(0);
  process.setegid?.(0);
}
