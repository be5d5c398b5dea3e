import { expect, test } from 'vitest';
import { withAliasDenies, type AliasDeny } from '../../aliases/denies.js';
import { viewOf, type Tree } from '../../aliases/disk.fixture.js';
import { codexOtherPath, codexSettings } from '../../codex/other-paths.js';
import { device, fourLocks } from './device.fixture.js';
import { evaluateUser } from './evaluate.js';

const denying = (filesystem: object, more: object = {}) =>
  fourLocks({ credentials: { preset: 'none' }, filesystem, ...more });
const PLAIN = denying({ denyRead: ['~/.kube'] });
const HARDENED = {
  ...denying(
    { denyRead: ['~/.kube'] },
    { credentials: { preset: 'none', files: [{ mode: 'deny', path: '~/.kube' }] } },
  ),
  permissions: { deny: ['Read(~/.kube/**)'] },
};
const KUBE: Tree = { '/home/dev/.kube/config': 'file', '/view': 'folder' };
const STOW: Tree = { '/home/dev/.kube/config': '-> ../dotfiles/config', '/home/dev/dotfiles/config': 'file' };

interface Machine {
  policy?: any;
  tree?: Tree;
  mounts?: string[];
  user?: object;
  project?: string;
}

/** As a round does it: scans, installs the denies that the scan asks for, and scans again. */
function round({ policy = HARDENED, tree = KUBE, mounts = [], user = {}, project }: Machine) {
  const view = viewOf(tree, ...mounts);
  const scan = (aliases: AliasDeny[]) => {
    const machine = device({
      policy,
      user,
      dropIns: { 'zz-lockstep.json': withAliasDenies(policy, aliases) },
    });
    const account = { ...machine.users[0], view, realPath: (path: string) => view.disk.look(path).path };
    if (project) account.projects = [{ folder: project, trusted: true, sources: [] }];
    const { locks, findings, aliases: wanted = [] } = evaluateUser(machine, account);
    const codex = codexOtherPath(policy, codexSettings(policy, aliases), view);
    return { lock: locks.readPaths, findings, wanted, codex };
  };
  const before = scan([]);
  const after = scan(before.wanted);
  expect(after.wanted).toEqual(before.wanted);
  return { before, after, paths: before.wanted.map(({ path }) => path) };
}

test('a second mount breaks readPaths by name, until it is denied in the forms of the original', () => {
  const { before, after } = round({ mounts: ['8:1 /home /view'] });
  const reason =
    '/home is also mounted at /view, so commands can read the denied /home/dev/.kube as /view/dev/.kube.';
  expect(before.lock).toMatchObject({ state: 'broken', reason });
  expect(before.findings).toMatchObject([
    { file: '/view', remedy: expect.stringContaining('Unmount /view') },
  ]);
  expect(before.codex).toContain(reason);
  expect(before.wanted.map(({ path, forms }) => [path, forms.toSorted()])).toEqual([
    ['/view/dev/.kube', ['read', 'read-tool', 'seal']],
  ]);
  expect(after).toMatchObject({ lock: { state: 'held' }, findings: [], codex: undefined });
});

test("a second mount of / is denied whole, and Codex hides WSLg's by itself", () => {
  const tree = { ...KUBE, '/mnt/wslg/distro': 'folder' };
  const { before, after, paths } = round({ tree, mounts: ['0:40 / /mnt/wslg', '8:1 / /mnt/wslg/distro'] });
  expect([before.lock.state, after.lock.state, before.codex]).toEqual(['broken', 'held', undefined]);
  expect(paths).toEqual(['/mnt/wslg/distro']);
});

test('a denied path that is not there yet is denied ahead, after those that are, and makes no finding', () => {
  const policy = denying({ denyRead: ['~/.aws', '~/.kube'] });
  const mounts = ['8:1 /home /view'];
  expect(round({ policy, mounts }).paths).toEqual(['/view/dev/.kube', '/view/dev/.aws']);
  expect(round({ policy, mounts, tree: {} }).before.findings).toEqual([]);
});

test('a mount that the account cannot enter causes nothing', () => {
  const { before } = round({
    tree: { ...KUBE, '/var/lib/docker': 'closed' },
    mounts: ['8:1 / /var/lib/docker/x'],
  });
  expect(before).toMatchObject({ lock: { state: 'held' }, findings: [], wanted: [], codex: undefined });
});

test("a project's denied file and a write deny follow the mount", () => {
  const policy = { ...denying({ denyRead: ['./.env'] }), permissions: { deny: ['Edit(~/.bashrc)'] } };
  const { after, before } = round({
    policy,
    tree: { '/home/dev/proj/.env': 'file' },
    mounts: ['8:1 /home /view'],
  });
  expect([before.lock.state, after.lock.state]).toEqual(['broken', 'held']);
  expect(withAliasDenies({}, after.wanted)).toEqual({
    sandbox: { filesystem: { denyRead: ['/view/dev/proj/.env'], denyWrite: ['/view/dev/.bashrc'] } },
    permissions: { deny: ['Edit(//view/dev/.bashrc/**)'] },
  });
});

test('a pattern follows the mount for Claude Code. It would stop Codex for others, whose lock breaks instead', () => {
  const { after, paths } = round({
    policy: denying({ denyRead: ['~/**/*.pem'] }),
    mounts: ['8:1 /home /view'],
  });
  expect([paths, after.lock.state]).toEqual([['/view/dev/**/*.pem'], 'held']);
  expect(after.codex).toContain('Unmount /view');
});

test.each<[string, Machine]>([
  [
    'a link out of the home',
    { tree: { '/home/dev/.kube': '-> /srv/team', '/srv/team/a': 'file' }, mounts: ['8:1 /srv /view'] },
  ],
  ['a name that would be read as a pattern', { mounts: ['8:1 /home /v[1]'] }],
])("%s puts nothing into everyone's files, and the lock stays broken", (_, machine) => {
  const { after, paths } = round(machine);
  expect([paths, after.lock.state]).toEqual([[], 'broken']);
});

test.each<[string, Machine]>([
  ['a write grant', { user: { sandbox: { filesystem: { allowWrite: ['/view/dev/.kube/cache'] } } } }],
  ['a project', { project: '/view/dev/.kube/cache' }],
])('%s in the second path reopens it, unless the original is sealed', (_, machine) => {
  const stateUnder = (policy: object) =>
    round({ ...machine, policy, mounts: ['8:1 /home /view'] }).after.lock.state;
  expect([stateUnder(PLAIN), stateUnder(HARDENED)]).toEqual(['broken', 'held']);
});

test('a denied home spares a project by its second path too', () => {
  const machine = {
    policy: denying({ denyRead: ['~/'] }),
    mounts: ['8:1 /home /view'],
    project: '/view/dev/proj',
  };
  expect(round(machine)).toMatchObject({ paths: ['/view/dev'], after: { lock: { state: 'held' } } });
});

test('a link out of a denied folder breaks readPaths, and each fix that its finding names works', () => {
  const { after, paths } = round({ tree: STOW });
  const message =
    '/home/dev/.kube/config is denied, but it is a link to /home/dev/dotfiles/config, which commands can read.';
  expect(paths).toEqual([]);
  expect(after.findings).toMatchObject([
    { user: 'dev', file: '/home/dev/.kube/config', lock: 'readPaths', message },
  ]);
  expect([after.lock.state, after.codex]).toEqual(['broken', expect.stringContaining(message)]);

  const [rule] = /Read\(.*?\)/.exec(after.findings[0]!.remedy!)!;
  expect(round({ tree: STOW, user: { permissions: { deny: [rule] } } }).after.lock.state).toBe('held');
  const mended = { lock: { state: 'held' }, codex: undefined };
  const policy = denying({ denyRead: ['~/.kube', '~/dotfiles/config'] });
  expect(round({ tree: STOW, policy }).after).toMatchObject(mended);
  expect(round({ tree: { ...KUBE, '/home/dev/dotfiles/config': '-> ../.kube/config' } }).after).toMatchObject(
    mended,
  );
});

test("kubectl's cache does not use up the search for links", () => {
  const cache = Array.from({ length: 40 }, (_, at) => [`/home/dev/.kube/cache/group${at}/v1`, 'folder']);
  const tree = { '/home/dev/.kube/configs/prod/config': '-> /srv/config', '/srv/config': 'file' };
  expect(round({ tree: { ...Object.fromEntries(cache), ...tree } }).after.lock.state).toBe('broken');
});

test("the user's own fix for a mount closes every path that it shows, and none is offered that cannot work", () => {
  const machine = {
    policy: denying({ denyRead: ['~/.aws', '~/.kube'] }),
    tree: { ...KUBE, '/home/dev/.aws/credentials': 'file' },
    mounts: ['8:1 /home /view'],
  };
  const deny = round(machine).before.findings[0]!.remedy!.match(/Read\(.*?\)/g);
  expect(round({ ...machine, user: { permissions: { deny } } }).before.lock.state).toBe('held');
  expect(round({ mounts: ['8:1 /home /v[1]'] }).after.findings[0]!.remedy).toMatch(/Unmount \/v\[1\]\.$/);
});

test('a denied path that is itself a link makes no finding, since the client denies its target', () => {
  const tree = { '/home/dev/.kube': '-> dotfiles/kube', '/home/dev/dotfiles/kube/config': 'file' };
  expect(round({ tree }).after).toMatchObject({ lock: { state: 'held' }, findings: [] });
});

test("a link out of a folder that only the client's preset denies is named, and breaks no lock", () => {
  const tree = { '/home/dev/.ssh/config': '-> /srv/config', '/srv/config': 'file' };
  expect(round({ tree, policy: fourLocks() }).after).toMatchObject({
    lock: { state: 'held' },
    findings: [{ file: '/home/dev/.ssh/config', lock: null }],
  });
});
