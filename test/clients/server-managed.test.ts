// Server-managed settings beside the policy: what the real client does, and what the built agent says of the cache.
import { expect, test } from 'vitest';
import { enrolledUnder, statusOf } from './enrolled.js';
import { fourLocks, lockedPolicy } from './policies.js';
import { driveServerManaged } from './server-managed.js';

const CACHE = '~/.claude/remote-settings.json';
const PROBES = [
  { kind: 'command', target: 'make test' },
  { kind: 'connect', target: 'packages.example.com:443' },
  { kind: 'connect', target: 'new.example.com:443' },
  { kind: 'read', target: '/srv/secret/f' },
] as const;
const state = await enrolledUnder(lockedPolicy('standard'));
const merged = (settings) => ({ managedSourcesBehavior: 'merge', cleanupPeriodDays: 9, ...settings });

test.concurrent.for([
  [{ cleanupPeriodDays: 9 }, 'unsandboxed allowed allowed allowed', 'broken broken broken'],
  [
    merged({ sandbox: { enabled: false, filesystem: { disabled: true } } }),
    'sandboxed allowed blocked blocked',
    'held held held',
  ],
  [
    merged({ sandbox: { network: { allowedDomains: ['new.example.com'] } } }),
    'sandboxed allowed allowed blocked',
    'held broken held',
  ],
])('under %j the probes are: %s', async ([settings, outcomes, expected]) => {
  const fixture = { ...fourLocks('standard'), collect: [CACHE] };
  const { results, collected } = await driveServerManaged(settings, fixture, [...PROBES]);
  expect(results.map(({ outcome }) => outcome).join(' ')).toBe(outcomes);

  const { locks } = await statusOf(state, { files: [{ path: CACHE, content: collected[CACHE] }] });
  expect([locks.sandbox, locks.domains, locks.readPaths].map((lock) => lock.state).join(' ')).toBe(expected);
});
