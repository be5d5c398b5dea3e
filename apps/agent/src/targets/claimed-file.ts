// For a client that reads one managed file, which other tools may want too. The file is Lockstep's from when the
// agent first writes it, and until then the agent leaves it alone.
import { existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { draftOf, makeFolder, writeAtomic } from '@lockstep/disk';
import type { OptionalTargetName, TargetReport } from '@lockstep/model';
import type { Gap } from '@lockstep/targets';
import { sha256Hex } from '@lockstep/trust';
import type { Files } from '../host/files.js';
import { restoreModes, keepFile, DRIFT_WORDS } from '../host/kept-file.js';
import { LAYOUT } from '../host/layout.js';
import { Root } from '../host/root.js';
import { readSmallFile } from '../host/small-file.js';
import type { OwnedFiles, Installer } from './target.js';

const MAX_MIB = 16;

/**
 * Two things show that the file is Lockstep's: its entry in the ledger's `written`, which survives an edit that
 * removes the mark, and the mark, which survives a lost ledger.
 */
export class ClaimedFile {
  readonly folder: string;

  /** @param mark The text with which every file that Lockstep renders for this target begins. */
  constructor(
    private readonly target: OptionalTargetName,
    readonly path: string,
    private readonly mark: string,
  ) {
    this.folder = dirname(path);
  }

  /** Installs or repairs the file, unless it is someone else's. */
  keep({ root, written, tampered }: Pick<Installer, 'root' | 'written' | 'tampered'>, content: string): void {
    const { target, path, folder } = this;
    const link = this.linkedFolder(root);
    if (link)
      throw new Error(`${link} is a link. Delete it, and make a folder that only administrators can change`);
    const found = this.read(root);
    const isUnmarked = found !== 'absent' && !(found && this.isMarked(found));
    if (isUnmarked && written[path] === undefined) return;
    // The text that is about to be overwritten may be another tool's only copy.
    const displaced = join(LAYOUT.privateFolder, `displaced-${basename(path)}`);
    if (isUnmarked && found) writeAtomic(root.entry(displaced), found, 0o600);
    if (!existsSync(root.host(folder))) {
      makeFolder(root.host(folder), 0o755);
      written[folder] = 'created';
    }
    if (written[folder] && restoreModes(root, [folder]).length > 0)
      tampered(`${target}-folder-mode-changed`, `${folder} had its mode changed`);
    const [drift, hash] = [keepFile(root, path, content), sha256Hex(content)];
    const copy = isUnmarked && found ? ` (that text is kept as ${displaced})` : '';
    if (drift && written[path] === hash)
      tampered(`${target}-file-${drift}`, `${path} ${DRIFT_WORDS[drift]}${copy}`);
    written[path] = hash;
  }

  /** Gives up the claim, and says whether the file was removed. One that has lost its mark stays. */
  release(root: Root, written: OwnedFiles['written']): boolean {
    if (written[this.path] === undefined) return false;
    const removed = !this.linkedFolder(root) && this.removeOwn(root, written[this.folder] !== undefined);
    delete written[this.path];
    delete written[this.folder];
    return removed;
  }

  /** The file as a scan finds it. If it cannot be read, that is added to `gaps`. */
  inspect(files: Files, expected: readonly string[], gaps: Gap[]): TargetReport['file'] {
    const { path } = this;
    const found = files.read(path, MAX_MIB);
    const { links, stats } = files.find(path);
    const isRedirected = this.untrustedFolders().some((folder) => files.find(folder).links.length > 0);
    if (isRedirected || links.length > 0 || (stats && !stats.isFile())) return { path, state: 'foreign' };
    if (found.state === 'absent') return { path, state: 'missing' };
    if (found.state === 'unreadable') {
      gaps.push({ file: path, reason: found.reason, fix: found.fix });
      return { path, state: 'unknown' };
    }
    if (expected.includes(found.bytes.toString())) return { path, state: 'installed' };
    return { path, state: this.isMarked(found.bytes) ? 'changed' : 'foreign' };
  }

  private isMarked(bytes: Buffer): boolean {
    return bytes.subarray(0, this.mark.length).toString() === this.mark;
  }

  private removeOwn(root: Root, madeFolder: boolean): boolean {
    const found = this.read(root);
    const isOwn = found instanceof Buffer && this.isMarked(found);
    for (const path of [draftOf(this.path), ...(isOwn ? [this.path] : [])])
      rmSync(root.entry(path), { force: true });
    const folder = root.entry(this.folder);
    const isFolder = lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
    if (madeFolder && isFolder && readdirSync(folder).length === 0) rmdirSync(folder);
    return isOwn;
  }

  /** On Windows any account can make these first, as junctions to wherever it wants SYSTEM to write or delete. */
  private untrustedFolders(): string[] {
    return process.platform === 'win32' ? [dirname(this.folder), this.folder] : [];
  }

  private linkedFolder(root: Root): string | undefined {
    return this.untrustedFolders().find((folder) =>
      lstatSync(root.entry(folder), { throwIfNoEntry: false })?.isSymbolicLink(),
    );
  }

  /** Null for a link, a folder, or whatever else cannot be read as a file. */
  private read(root: Root): Buffer | 'absent' | null {
    if (!existsSync(root.host(this.folder))) return 'absent';
    const stats = lstatSync(root.entry(this.path), { throwIfNoEntry: false });
    if (!stats) return 'absent';
    const file = stats.isFile() ? readSmallFile(root.entry(this.path), MAX_MIB) : null;
    return file?.state === 'read' ? file.bytes : null;
  }
}
