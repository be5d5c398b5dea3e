// The disk and its mounts as one account sees them, for the search for other paths to a denied file.
import { kindOf, listFolder, readMounts } from '@lockstep/runtime';
import type { DiskView, Mount } from '@lockstep/targets';
import type { DiskFiles } from './files.js';
import type { Root } from './root.js';

const tables = new WeakMap<Root, Mount[]>();

/** For the scanner, which is short-lived: the mount table is read once. */
export function mountsOf(root: Root): Mount[] {
  const mounts = tables.get(root) ?? readMounts(root);
  tables.set(root, mounts);
  return mounts;
}

/** `files` has the account's rights. */
export function diskViewOf(root: Root, files: DiskFiles, home: string): DiskView {
  return {
    mounts: mountsOf(root),
    home: files.find(home).path,
    disk: {
      look(written) {
        const { path, stats, obstacle } = files.find(written);
        return { path, kind: obstacle ? 'closed' : kindOf(stats), stats };
      },
      list(folder, limit) {
        files.trail.listed.add(files.find(folder).path);
        return listFolder(root.place(folder), limit);
      },
    },
  };
}
