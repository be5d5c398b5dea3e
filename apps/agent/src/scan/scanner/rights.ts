import { statSync } from 'node:fs';
import type { Account } from '../../host/accounts.js';
import { DiskFiles } from '../../host/files.js';
import type { Root } from '../../host/root.js';

/**
 * Runs `work`, which must be synchronous, with an account's own rights, so that a link cannot make the scan read
 * for a user what they cannot. The real uid stays root, so the user can neither signal nor trace the process.
 * A caller who is not root has only their own rights to begin with.
 */
export function asAccount<T>(root: Root, account: Account, work: (files: DiskFiles) => T): T {
  const files = new DiskFiles(root, root.folder === null ? undefined : account);
  if (process.geteuid?.() !== 0 || account.uid === 0) return work(files);
  try {
    become(root, account);
    return work(files);
  } finally {
    becomeRoot();
  }
}

function become(root: Root, { name, uid, gid }: Account): void {
  try {
    if (root.folder === null)
      (process as unknown as { initgroups(user: string, gid: number): void }).initgroups(name, gid);
    else process.setgroups?.([gid]);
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
