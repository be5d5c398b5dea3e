import { SandboxRuntimeConfigSchema } from '@anthropic-ai/sandbox-runtime';
import { matchesDomainPatternWithPort } from '@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js';
import { matchesEndpoint, parseDomainPattern } from '@lockstep/settings';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderSrt } from './render.js';

function render(sandbox: any) {
  const content = { name: 'test', extends: null, match: {}, priority: 0, additions: [], tests: [] };
  const config = JSON.parse(renderSrt({ ...content, hardening: 'none', settings: { sandbox } }));
  // The schema drops what it does not know, so this also shows that every key is one of srt's.
  expect(SandboxRuntimeConfigSchema.parse(config)).toEqual(config);
  return config;
}

test('paths keep their anchors, and the working folder is writable', () => {
  const { filesystem, credentials } = render({
    filesystem: {
      denyRead: ['~/', '//srv/keys/**', '~/**/*.pem'],
      allowRead: ['~/.gitconfig'],
      allowWrite: ['../shared', '.'],
      denyWrite: ['.env'],
    },
    credentials: {
      preset: 'none',
      files: [{ path: '~/.kube', mode: 'deny' }],
      envVars: [{ name: 'TOKEN', mode: 'mask' }],
    },
  });
  expect({ ...filesystem, denyRead: filesystem.denyRead.toSorted() }).toEqual({
    denyRead: ['/srv/keys', '~', '~/**/*.pem', '~/.kube'],
    allowRead: ['~/.gitconfig'],
    allowWrite: ['.', './../shared'],
    denyWrite: ['./.env'],
  });
  expect(credentials).toEqual({
    files: [{ path: '~/.kube', mode: 'deny' }],
    envVars: [{ name: 'TOKEN', mode: 'deny' }],
  });
});

test("keys that would undo srt's lists are never passed on", () => {
  const config = render({
    allowNestedUserNamespaces: true,
    ripgrep: { command: 'planted' },
    network: { httpProxyPort: 8080, socksProxyPort: 1080, allowLocalBinding: true },
    filesystem: { disabled: true },
  });
  expect(Object.keys(config)).toEqual(['network', 'filesystem', 'credentials', 'allowNestedUserNamespaces']);
  expect(config.network).toEqual({ allowedDomains: [], deniedDomains: [], allowLocalBinding: true });
  expect(config.filesystem).not.toHaveProperty('disabled');
});

test('a deny that srt refuses still beats the allows under it', () => {
  const allowedDomains = ['a.test', '*.b.test:443', 'example.com', '*', 'intranet'];
  expect(render({ network: { allowedDomains, deniedDomains: ['*.test:80', 'intranet'] } }).network).toEqual({
    allowedDomains: ['a.test', '*.b.test:443', 'example.com'],
    deniedDomains: ['a.test:80', '*.b.test:80'],
  });
});

test('srt takes any rendered list, and reaches no endpoint that the policy blocks', () => {
  const hosts = ['test', 'a.test', 'b.a.test', 'localhost', 'a.localhost', '127.0.0.1'];
  const names = [
    ...hosts,
    '*',
    '*.test',
    '*.a.test',
    '*.localhost',
    'A.Test',
    'a*.test',
    'http://a.test',
    '[::1]',
  ];
  const entry = fc
    .tuple(fc.constantFrom(...names), fc.constantFrom('', ':80', ':443'))
    .map((parts) => parts.join(''));
  const list = fc.array(entry, { maxLength: 4 });
  const endpoints = hosts.flatMap((host) => [80, 443].map((port) => ({ host, port })));
  let reached = 0;
  const property = fc.property(list, list, (allowedDomains, deniedDomains) => {
    const { network } = render({ network: { allowedDomains, deniedDomains } });
    for (const { host, port } of endpoints) {
      const bySrt = (entries: string[]) =>
        entries.some((each) => matchesDomainPatternWithPort(host, port, each));
      const byPolicy = (entries: string[]) =>
        entries
          .map(parseDomainPattern)
          .some((pattern) => pattern && matchesEndpoint(pattern, { host, port }));
      if (!bySrt(network.allowedDomains) || bySrt(network.deniedDomains)) continue;
      reached++;
      expect([byPolicy(allowedDomains), byPolicy(deniedDomains)], `${host}:${port}`).toEqual([true, false]);
    }
  });
  fc.assert(property, { seed: 84, numRuns: 300 });
  expect(reached).toBeGreaterThan(50);
});
