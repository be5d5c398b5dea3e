import { describe, expect, it } from 'vitest';
import { FILES, PLACE, sourcesOf } from '../explain/observations.fixture.js';
import { effectiveSandbox } from './effective-sandbox.js';

const merge = (runtime, files, more = {}) =>
  effectiveSandbox({ runtime, ...PLACE, sources: sourcesOf(files), ...more });
const policy = (lock) => ({
  sandbox: {
    enabled: true,
    network: { allowManagedDomainsOnly: lock, allowedDomains: ['a.example'] },
    filesystem: { allowManagedReadPathsOnly: lock, denyRead: ['~/'], allowRead: ['~/open'] },
  },
});
const paths = (rules) => rules.map(({ path }) => path);

it('anchors each rule and keeps its origin', () => {
  const rules = merge('srt', {
    managed: policy(true),
    user: { sandbox: { filesystem: { denyWrite: ['./x/**'] } } },
  });
  expect(rules.denyWrite).toMatchObject([
    {
      path: '/home/dev/.claude/x',
      origin: { scope: 'user', file: FILES.user, key: 'sandbox.filesystem.denyWrite', value: './x/**' },
    },
  ]);
  expect(paths(rules.denyRead)).toEqual(expect.arrayContaining(['/home/dev', '/home/dev/.ssh']));
});

describe('run closes what the client leaves open', () => {
  it('takes ways out of the sandbox from the policy alone', () => {
    const user = {
      sandbox: {
        excludedCommands: ['sh *'],
        allowNestedUserNamespaces: true,
        filesystem: { disabled: true },
        network: { httpProxyPort: 1, socksProxyPort: 2, allowAllUnixSockets: true },
      },
    };
    const keys = (runtime) => {
      const { values, lists } = merge(runtime, { managed: { sandbox: { enabled: true } }, user });
      return [...values.keys(), ...lists.keys()];
    };
    expect(keys('claude-code')).toHaveLength(7);
    expect(keys('srt')).toEqual(['sandbox.enabled']);
  });

  it("drops users' hosts under the domain lock, and says why", () => {
    const user = { sandbox: { network: { allowedDomains: ['B.example'] } } };
    const hosts = (lock) =>
      merge('srt', { managed: policy(lock), user }).allowedDomains.map(({ domain }) => domain);
    expect([hosts(false), hosts(true)]).toEqual([['a.example', 'b.example'], ['a.example']]);
    expect(merge('srt', { managed: policy(true), user }).dropped).toMatchObject([
      {
        effect: 'blocked',
        by: { key: 'sandbox.network.allowManagedDomainsOnly' },
        origin: { value: 'B.example' },
      },
    ]);
  });

  it.each([
    (path) => ({ sandbox: { filesystem: { allowWrite: [path] } } }),
    (path) => ({ sandbox: { filesystem: { allow: [{ path: [path] }] } } }),
    (path) => ({ permissions: { allow: [`Edit(${path}/**)`] } }),
    (path) => ({ permissions: { additionalDirectories: [path] } }),
  ])('lets no write grant reopen a denied path under the read lock (%#)', (grant) => {
    const granted = (runtime, lock, path) =>
      paths(merge(runtime, { managed: policy(lock), user: grant(path) }).allowWrite);
    expect(granted('srt', true, '~/keys')).toEqual([]);
    expect(granted('srt', true, '~/proj/../keys')).toEqual([]);
    expect(granted('srt', true, '~/open/a')).toEqual(['/home/dev/open/a']);
    expect(granted('srt', false, '~/keys')).toEqual(['/home/dev/keys']);
    expect(granted('claude-code', true, '~/keys')).toEqual(['/home/dev/keys']);
  });

  it("keeps a user's denies when another value in the file has a wrong type", () => {
    const user = { sandbox: { enabled: 'yes', filesystem: { denyWrite: ['/x'] } } };
    expect(paths(merge('srt', { user }).denyWrite)).toEqual(['/x']);
    expect(paths(merge('claude-code', { user }).denyWrite)).toEqual([]);
  });
});

it('merges a list of a megabyte', () => {
  const allowWrite = Array.from({ length: 60_000 }, (_, n) => `/srv/data/${n}`);
  expect(
    merge('srt', { managed: policy(true), user: { sandbox: { filesystem: { allowWrite } } } }).allowWrite,
  ).toHaveLength(60_000);
});
