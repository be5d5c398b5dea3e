// Reads the mount table and the folders that the search for other paths to a denied file needs.
import { opendirSync, readFileSync, statSync, type Dir, type Stats } from 'node:fs';
import {
  parseFirmlinks,
  parseMountTable,
  type Disk,
  type FolderEntry,
  type Found,
  type Mount,
} from '@lockstep/targets';
import { realLocation } from '../host/paths.js';
import { hostOrSelf, type RootView } from './caller.js';

/**
 * This process's mounts, or those that the root's own `proc` lists, with inside paths. Under systemd the daemon has a
 * namespace of its own, which follows the machine's. It has each folder read-only, so that flag says nothing.
 */
export function readMounts(root: RootView): Mount[] {
  const textOf = (path: string): string => {
    try {
      return readFileSync(root.host(path), 'utf8');
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (['ENOENT', 'ENOTDIR'].includes(code)) return '';
      throw error;
    }
  };
  const mounts = parseMountTable(textOf('/proc/self/mountinfo'));
  return mounts.length > 0 ? mounts : parseFirmlinks(textOf('/usr/share/firmlinks'));
}

/** At most `limit` entries of a folder on the host. It asks nothing about each, so a large folder costs few calls. */
export function listFolder(path: string, limit: number): FolderEntry[] {
  const entries: FolderEntry[] = [];
  let folder: Dir | undefined;
  try {
    folder = opendirSync(path, { bufferSize: 256 });
    for (let entry; entries.length < limit && (entry = folder.readSync());) {
      const kind = entry.isSymbolicLink() ? 'link' : entry.isDirectory() ? 'folder' : 'other';
      entries.push({ name: entry.name, kind });
    }
  } catch {
    // The links in a folder that its user cannot list lead that user's commands nowhere new.
  } finally {
    folder?.closeSync();
  }
  return entries;
}

export function kindOf(stats: Stats | undefined): Found['kind'] {
  if (!stats) return 'nothing';
  return stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other';
}

/** The disk with this process's rights, by inside paths. It remembers what it saw, so make one for each launch. */
export function ownDisk(root: RootView): Disk {
  const seen = new Map<string, Found>();
  const look = (written: string): Found => {
    const host = root.folder === null ? realLocation(written) : hostOrSelf(root, written);
    const path = root.inside(host) ?? written;
    try {
      const stats = statSync(host, { throwIfNoEntry: false });
      return { path, kind: kindOf(stats), stats };
    } catch (error) {
      return { path, kind: (error as NodeJS.ErrnoException).code === 'ENOTDIR' ? 'nothing' : 'closed' };
    }
  };
  return {
    list: (folder, limit) => listFolder(root.place(folder), limit),
    look(path) {
      const found = seen.get(path) ?? look(path);
      seen.set(path, found);
      return found;
    },
  };
}
