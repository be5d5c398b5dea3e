import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { renderCodex } from './render.js';

function rendered(sandbox: object, rest = {}) {
  const settings = { sandbox: { enabled: true, credentials: { preset: 'none' }, ...sandbox }, ...rest };
  const { experimental_network: network, permissions } = parse(renderCodex({ settings })) as any;
  return { domains: { ...network.domains }, denied: permissions.filesystem.deny_read };
}

test('a host is never allowed more widely than the policy allows it', () => {
  const network = {
    allowedDomains: ['A.example.com', '*.b.example.com', 'port.example.com:443', 'ssh.example.com', '*'],
    deniedDomains: ['ssh.example.com:22', 'x.b.example.com'],
    allow: [{ domain: 'api.example.com', access: 'read' }],
  };
  expect(rendered({ network }).domains).toEqual({
    'a.example.com': 'allow',
    '*.b.example.com': 'allow',
    'ssh.example.com': 'deny',
    'x.b.example.com': 'deny',
  });
  expect(rendered({ network: { ...network, deniedDomains: ['*'] } }).domains).toEqual({});
});

test('every spelling of a denied path is taken, apart from those that would stop Codex', () => {
  const filesystem = {
    denyRead: ['~/a/**', '~/a/inner', '/**/*.env', './.env', '~/"é{x}'],
    deny: ['//srv/b', { path: '~/written', access: 'write' }],
  };
  const credentials = { preset: 'none', files: [{ path: '~/c', mode: 'mask' }] };
  expect(rendered({ filesystem, credentials }, { permissions: { deny: ['Read(~/d)'] } }).denied).toEqual([
    '/srv/b',
    '~/"é?x?',
    '~/"é?x?/**',
    '~/a',
    '~/c',
    '~/d',
  ]);
});

test('a path that is allowed whole is lifted, and a carve-out is not', () => {
  const filesystem = { denyRead: ['~/work'], allowRead: ['~/.aws', '~/work/open'] };
  const { denied } = rendered({ filesystem, credentials: {} });
  expect(denied).toEqual(expect.arrayContaining(['~/work', '~/.ssh']));
  expect(denied).not.toContain('~/.aws');
});

test('without the sandbox, nothing is required', () => {
  expect(Object.keys(parse(renderCodex({ settings: {} })))).toEqual([]);
});
