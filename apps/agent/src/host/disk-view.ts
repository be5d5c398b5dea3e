// The disk and its mounts as one account sees them, for the search for other paths to a denied file.
import { kindOf, listFolder, readMounts } from '@lockstep/runtime';
import type { DiskView, Mount } from '@lockstep/targets';
import type { Files } from './files.js';
import type { Root } from './root.js';

const tables = new WeakMap<Root, Mount[]>();

/** For the scanner, which is short-lived: the mount table is read once. `files` has the account's rights. */
export function diskViewOf(root: Root, files: Files, home: string): DiskView {
  const mounts = tables.get(root) ?? readMounts(root);
  tables.set(root, mounts);
  return {
    mounts,
    home: files.find(home).path,
    disk: {
      look(written) {
        const { path, stats, obstacle } = files.find(written);
        return { path, kind: obstacle ? 'closed' : kindOf(stats), stats };
      },
      list: (folder, limit) => listFolder(root.place(folder), limit),
    },
  };
}
