import { expect, it } from 'vitest';
import { viewOf } from '../../aliases/disk.fixture.js';
import { explain } from './explain.js';
import { PLACE, sourcesOf } from './observations.fixture.js';

const TREE = {
  '/home/dev/.kube/config': '-> ../dotfiles/config',
  '/home/dev/dotfiles/config': 'file',
  '/home/dev/proj/k.pem': '-> ../dotfiles/key',
  '/home/dev/dotfiles/key': 'file',
  '/srv/secret/a': 'file',
  '/mnt/again': 'folder',
};

function read(target: string, more: string[] = [], platform: any = 'linux') {
  const view = viewOf(TREE, '8:1 /srv /mnt/again');
  const denyRead = ['~/.kube', '/srv/secret', './*.pem', ...more];
  const sources = sourcesOf({ managed: { sandbox: { enabled: true, filesystem: { denyRead } } } });
  const realPath = (path: string) => view.disk.look(path).path;
  const input = { runtime: 'claude-code', ...PLACE, platform, sources, view, realPath } as const;
  const { outcome, reason } = explain(input, { kind: 'read', target });
  return `${outcome}: ${reason}`;
}

it.each([
  ['~/.kube/config', /^blocked: The link .* still read the same file as \/home\/dev\/dotfiles\/config/],
  ['~/dotfiles/config', /^allowed: .*\.kube\/config is denied, but it is a link/],
  ['/srv/secret/a', /^blocked: .* as \/mnt\/again\/secret\/a, through a second mount/],
  ['/mnt/again/secret/a', /^allowed: .*\/srv is also mounted at \/mnt\/again/],
  ['k.pem', /^blocked: The path is denied\.$/],
  ['~/dotfiles/key', /^blocked: The path is denied\.$/],
  ['/mnt/again/public', /^allowed: No rule denies the path\.$/],
])('reading %s', (target, answer) => expect(read(target)).toMatch(answer));

it('names no second mount that is denied too', () => {
  expect(read('/srv/secret/a', ['/mnt/again'])).toBe('blocked: The path is denied.');
});

it('does not count on a grant that names a link', () => {
  const { disk } = viewOf({ '/home/dev/cache': '-> /srv/cache', '/srv/cache/a': 'file' });
  const write = (allowWrite: string[]) => {
    const sources = sourcesOf({ user: { sandbox: { enabled: true, filesystem: { allowWrite } } } });
    const input = {
      runtime: 'claude-code',
      ...PLACE,
      sources,
      realPath: (path) => disk.look(path).path,
    } as const;
    return explain(input, { kind: 'write', target: '~/cache/a' }).outcome;
  };
  expect([write(['~/cache']), write(['/srv/cache']), write([])]).toEqual(['unknown', 'allowed', 'blocked']);
});

it('does not count on macOS to hide a link', () => {
  expect(read('~/.kube/config', [], 'macos')).toMatch(/^allowed/);
});
