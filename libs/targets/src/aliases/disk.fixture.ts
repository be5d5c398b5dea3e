// A disk made of data, and mount tables in the kernel's form.
import { posix } from 'node:path';
import { containsPath } from '@lockstep/settings';
import type { Disk, Found } from './links.js';
import { parseMountTable } from './mounts.js';
import type { DiskView } from './other-paths.js';

/** Each line is `DEVICE ROOT POINT [TYPE SOURCE]`, in the order of mounting. The kernel's ids and parents follow. */
export function mountTable(...lines: string[]): string {
  const rows = lines.map((line) => line.split(' '));
  return rows
    .map(([device, root, point = '', type = 'ext4', source = '/dev/sda'], index) => {
      const parent = rows.findLastIndex(([, , above = ''], at) => at < index && containsPath(above, point));
      return `${index + 20} ${parent + 20} ${device} ${root} ${point} rw shared:1 - ${type} ${source} rw\n`;
    })
    .join('');
}

/** By path: `file`, `private` (mode 0600), `folder`, `closed`, `socket`, or `-> TARGET`. Folders above are implied. */
export type Tree = Record<string, string>;

const KINDS: Record<string, Found['kind']> = {
  file: 'file',
  private: 'file',
  folder: 'folder',
  socket: 'other',
};

export function viewOf(tree: Tree, ...mounts: string[]): DiskView & { listed: string[] } {
  const paths = Object.keys(tree);
  const real = (path: string, depth = 0): string =>
    path.split('/').reduce((folder, name) => {
      const [next, target] = [posix.join(folder, name), tree[posix.join(folder, name)]];
      return target?.startsWith('-> ') && depth < 8
        ? real(posix.resolve(folder, target.slice(3)), depth + 1)
        : next;
    }, '/');
  const kindAt = (path: string): Found['kind'] => {
    if (paths.some((each) => tree[each] === 'closed' && containsPath(each, path))) return 'closed';
    return (
      KINDS[tree[path] ?? ''] ?? (paths.some((each) => each.startsWith(`${path}/`)) ? 'folder' : 'nothing')
    );
  };
  const listed: string[] = [];
  const disk: Disk = {
    look(written) {
      const path = real(written);
      return {
        path,
        kind: kindAt(path),
        stats: { mode: tree[path] === 'private' ? 0o600 : 0o644, nlink: 1, ino: 0 },
      };
    },
    list(folder, limit) {
      listed.push(folder);
      const below = paths.filter((each) => each.startsWith(`${folder}/`));
      const names = new Set(below.map((each) => each.slice(folder.length + 1).replace(/\/.*/, '')));
      return [...names].slice(0, limit).map((name) => {
        const path = `${folder}/${name}`;
        return {
          name,
          kind: tree[path]?.startsWith('-> ') ? 'link' : kindAt(path) === 'folder' ? 'folder' : 'other',
        };
      });
    },
  };
  return { disk, listed, home: real('/home/dev'), mounts: parseMountTable(mountTable('8:1 / /', ...mounts)) };
}
