import { hasGlob } from '@lockstep/settings';
import { expect, test } from 'vitest';
import { mountTable } from './disk.fixture.js';
import { aliasFinder, parseFirmlinks, parseMountTable, type Mount } from './mounts.js';

const KUBE = '/home/dev/.kube';
const pathsIn = (mounts: Mount[], path = KUBE) =>
  aliasFinder(mounts)({ path, glob: hasGlob(path) }).map((alias) => alias.path);
const aliases = (lines: string[], path?: string) => pathsIn(parseMountTable(mountTable(...lines)), path);

test.each<[string, string[], string[]]>([
  ['one disk, mounted once', ['8:1 / /', '8:2 / /data'], []],
  ['the whole disk again', ['8:1 / /', '8:1 / /mnt/again'], [`/mnt/again${KUBE}`]],
  ['a home', ['8:1 / /', '8:1 /home/dev /srv/dev'], ['/srv/dev/.kube']],
  [
    'homes that come from another disk',
    ['8:1 / /', '8:2 / /data', '8:2 /homes /home'],
    ['/data/homes/dev/.kube'],
  ],
  ['a folder in the denied one', ['8:1 / /', `8:1 ${KUBE}/cache /srv/cache`], ['/srv/cache']],
  ['a file that was replaced since', ['8:1 / /', `8:1 ${KUBE}/config//deleted /srv/config`], ['/srv/config']],
  ['a folder that is mounted into it', ['8:1 / /', `8:1 /srv/keys ${KUBE}/keys`], ['/srv/keys']],
  ['a neighbour with a longer name', ['8:1 / /', `8:1 ${KUBE}2 /srv/other`], []],
  ['a name with a space', ['8:1 / /', String.raw`8:1 /home /mnt/My\040Disk`], ['/mnt/My Disk/dev/.kube']],
  ['btrfs subvolumes alone', ['0:30 /@ /', '0:30 /@home /home', '0:30 /@snapshots /.snapshots'], []],
  ["btrfs's top level", ['0:30 /@ /', '0:30 /@home /home', '0:30 / /pool'], ['/pool/@home/dev/.kube']],
  [
    'an NFS export and a part of it',
    ['8:1 / /', '0:50 / /home/dev nfs4 nas:/export/dev', '0:51 / /net/nas nfs4 nas:/export'],
    ['/net/nas/dev/.kube'],
  ],
  [
    'two NFS homes that share a device number',
    ['8:1 / /', '0:50 / /home/dev nfs4 nas:/export/dev', '0:50 / /home/ops nfs4 nas:/export/ops'],
    [],
  ],
  [
    'a Windows folder and its drive',
    [
      '8:1 / /',
      String.raw`0:70 / /mnt/c 9p C:\134`,
      String.raw`0:71 / ${KUBE} 9p C:\134Users\134pat\134.kube`,
    ],
    ['/mnt/c/Users/pat/.kube'],
  ],
  [
    'an SMB share',
    ['8:1 / /', '0:60 / /home/dev cifs //NAS/homes/dev', '0:61 / /mnt/h cifs //nas/homes'],
    ['/mnt/h/dev/.kube'],
  ],
  [
    'a FUSE mount that claims to be the export',
    ['8:1 / /', '0:50 / /home nfs4 nas:/export', '0:80 / /tmp/x fuse.nfs4 nas:/export'],
    [],
  ],
  ['a second mount that a third hides', ['8:1 / /', '8:1 /home /mnt/a/b', '0:40 / /mnt/a'], []],
  ['one that is mounted over', ['8:1 / /', '8:1 /home /mnt/a', '0:40 / /mnt/a'], []],
  [
    'one in which the denied folder is hidden',
    ['8:1 / /', '8:1 /home /mnt/a', '0:40 / /mnt/a/dev/.kube'],
    [],
  ],
  [
    'the disk again, without the homes that are mounted on it',
    ['8:1 / /', '8:2 / /home', '8:1 / /mnt/again'],
    [],
  ],
  [
    "a systemd unit's own namespace",
    ['8:1 / /', '8:1 /etc /etc', '8:1 /home /home', '8:1 /tmp/systemd-private-1/tmp /tmp'],
    [],
  ],
])('%s', (_, lines, expected) => expect(aliases(lines)).toEqual(expected));

test("in a systemd unit's namespace the machine's second mounts are still found, once", () => {
  expect(aliases(['8:1 / /', '8:1 / /mnt/again', '8:1 /home /home'])).toEqual([`/mnt/again${KUBE}`]);
});

test('WSL lists / after the mounts on it, and leaves a space in an option unescaped', () => {
  const table = String.raw`87 112 0:43 / /mnt/wslg rw shared:2 - tmpfs none rw
112 60 8:32 / / rw,relatime - ext4 /dev/sdc rw
114 87 8:32 / /mnt/wslg/distro ro,relatime shared:3 - ext4 /dev/sdc rw
140 112 0:72 / /Docker/host rw - 9p C:\134Program\040Files rw,path=C:\Program Files;x
150 112 0:4 net:[4026532] /run/netns/a rw - nsfs nsfs rw
not a mount`;
  expect(pathsIn(parseMountTable(table))).toEqual([`/mnt/wslg/distro${KUBE}`]);
});

test.each([
  ['/home', '/home/dev/**/*.pem', ['/view/dev/**/*.pem']],
  ['/home/dev/a/b', '/home/dev/**/*.pem', ['/view/**/*.pem']],
  ['/home/dev/a/b.pem', '/home/dev/**/*.pem', ['/view']],
  ['/home/dev/a', '/home/dev/*/key', ['/view/key']],
  ['/home/dev/a/b', '/home/dev/*/key', []],
  ['/home/ops', '/home/dev/**/*.pem', []],
])('a second mount of %s shows %s as %j', (folder, pattern, expected) => {
  expect(aliases(['8:1 / /', `8:1 ${folder} /view`], pattern)).toEqual(expected);
});

test("macOS shows what a firmlink joins on the data volume too, and the system's own files once", () => {
  const mounts = parseFirmlinks('/Users\tUsers\n/private\tprivate\n/usr/local\tusr/local\n');
  expect(pathsIn(mounts, '/Users/dev/.ssh')).toEqual(['/System/Volumes/Data/Users/dev/.ssh']);
  expect(pathsIn(mounts, '/usr/bin')).toEqual([]);
});
