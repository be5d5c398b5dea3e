import { expect, test } from 'vitest';
import { viewOf, type Tree } from '../aliases/disk.fixture.js';
import { SEARCH_LIMITS } from '../aliases/links.js';
import { effectiveSandbox } from '../claude-code/rules/effective-sandbox.js';
import { policySource } from '../claude-code/sources/source.js';
import { otherDenies } from './other-paths.js';

const PROJECT = '/home/dev/proj';
const LINK = '/home/dev/.kube/config';

function added(tree: Tree, mounts: string[] = [], filesystem: object = {}, project = PROJECT) {
  const sandbox = { credentials: { preset: 'none' }, filesystem: { denyRead: ['~/.kube'], ...filesystem } };
  const sources = [policySource({ sandbox }, 'the policy')];
  const rules = effectiveSandbox({ runtime: 'srt', platform: 'linux', home: '/home/dev', project, sources });
  const view = viewOf({ [`${PROJECT}/README`]: 'file', ...tree }, ...mounts);
  const { denyRead, denyWrite, spared } = otherDenies(rules, view, project);
  const paths = (some: { path: string }[]) => some.map(({ path }) => path);
  return { read: paths(denyRead), write: paths(denyWrite), spared: spared.map(({ target }) => target), view };
}

test.each<[string, Tree, string[]]>([
  [
    'a file',
    { [LINK]: '-> ../dotfiles/config', '/home/dev/dotfiles/config': 'file' },
    ['/home/dev/dotfiles/config'],
  ],
  ['a link deeper inside', { '/home/dev/.kube/a/b/c': '-> /srv/c', '/srv/c': 'file' }, ['/srv/c']],
  [
    'a folder, and a link in that',
    { [LINK]: '-> /srv/a', '/srv/a/b': '-> /srv/b', '/srv/b': 'file' },
    ['/srv/a', '/srv/b'],
  ],
  [
    'a denied folder that is itself a link',
    { '/home/dev/.kube': '-> /srv/kube', '/srv/kube/config': '-> ../config', '/srv/config': 'file' },
    ['/srv/config'],
  ],
  [
    "home-manager's two steps",
    {
      [LINK]: '-> /nix/store/a-files/config',
      '/nix/store/a-files/config': '-> ../b-config',
      '/nix/store/b-config': 'file',
    },
    ['/nix/store/b-config'],
  ],
  [
    'a private file in the project',
    { [LINK]: `-> ${PROJECT}/config`, [`${PROJECT}/config`]: 'private' },
    [`${PROJECT}/config`],
  ],
  ['a link that stays inside', { [LINK]: '-> real', '/home/dev/.kube/real': 'file' }, []],
  ['a link to nothing', { [LINK]: '-> /srv/gone' }, []],
  ['a loop', { [LINK]: '-> config' }, []],
  ['a program', { [LINK]: '-> /usr/bin/ssh-agent', '/usr/bin/ssh-agent': 'file' }, []],
  ["a program of Homebrew's", { [LINK]: '-> /opt/homebrew/bin/gpg', '/opt/homebrew/bin/gpg': 'file' }, []],
  ['a socket', { [LINK]: '-> /tmp/ssh/agent', '/tmp/ssh/agent': 'socket' }, []],
  ['the home, or /tmp', { [LINK]: '-> ..', '/home/dev/.kube/tmp': '-> /tmp', '/tmp': 'folder' }, []],
])('links: %s', (_, tree, expected) => expect(added(tree).read).toEqual(expected));

test.each([`${PROJECT}/README`, `${PROJECT}/src`, PROJECT])(
  '%s stays open as part of the work, and is named',
  (target) => {
    const tree = { [LINK]: `-> ${target}`, [`${PROJECT}/src/a`]: 'file' };
    expect(added(tree)).toMatchObject({ read: [], spared: [target] });
    expect(added(tree, [], {}, '/home/dev/other').read).toEqual([target]);
    expect(added(tree, [], {}, '/home/dev').read).toEqual([target]);
  },
);

test('a link that the policy reopens is left alone', () => {
  const tree = {
    [LINK]: '-> /srv/a',
    '/home/dev/.kube/open/b': '-> /srv/b',
    '/srv/a': 'file',
    '/srv/b': 'file',
  };
  expect(added(tree, [], { allowRead: ['~/.kube/open'] }).read).toEqual(['/srv/a']);
});

test('in a denied home the search is bounded, and passes over the project and linked folders', () => {
  const crowd = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`/home/dev/z${n}/a/file`, 'file']));
  const tree = {
    '/home/dev/.netrc': '-> /srv/netrc',
    '/home/dev/data': '-> /srv/data',
    [`${PROJECT}/shared`]: '-> /srv/data/file',
    '/srv/netrc': 'file',
    '/srv/data/file': 'file',
  };
  const { read, view } = added({ ...tree, ...crowd }, [], { denyRead: ['~/'] });
  expect(read).toEqual(['/srv/netrc']);
  expect(view.listed).toHaveLength(SEARCH_LIMITS.folders);
});

test("a second mount is closed for the denied paths and for their links' targets", () => {
  const tree = { [LINK]: '-> ../dotfiles/config', '/home/dev/dotfiles/config': 'file' };
  expect(added(tree, ['8:1 /home /view']).read).toEqual([
    '/view/dev/.kube',
    '/home/dev/dotfiles/config',
    '/view/dev/dotfiles/config',
  ]);
});

test('a second mount of / is closed whole, unless the command starts in it', () => {
  const [tree, mounts] = [{ '/again': 'folder' }, ['8:1 / /again']];
  expect(added(tree, mounts).read).toEqual(['/again']);
  expect(added(tree, mounts, {}, `/again${PROJECT}`).read).toEqual(['/again/home/dev/.kube']);
});

test('a mount that cannot be entered, and a system folder that is lent to a chroot, are passed over', () => {
  const mounts = [
    '8:1 /home/dev /var/lib/docker/x',
    '8:1 /usr /home/dev/chroot/usr',
    '8:1 /home/dev/a /srv/a',
  ];
  expect(added({ '/var/lib/docker': 'closed' }, mounts, { denyRead: ['~/'] }).read).toEqual(['/srv/a']);
});

test('a write deny follows a second mount into the writable folders', () => {
  const mounts = [`8:1 /home/dev ${PROJECT}/home`, '8:1 /home/dev /elsewhere'];
  expect(added({}, mounts, { denyWrite: ['~/.bashrc'] }).write).toEqual([`${PROJECT}/home/.bashrc`]);
});
