import { hasCode, PLATFORMS } from '@lockstep/model';
import { explainer, policySource } from '@lockstep/targets';
import { claudeCodeSettings } from '@lockstep/settings';
import fc from 'fast-check';
import { build, buildBinary } from 'plist';
import { expect, it, vi } from 'vitest';
import { compilePolicies } from './compile.js';
import { diffPolicies } from './diff/diff.js';
import { harden } from './hardening/harden.js';
import { importPolicy } from './import/import.js';
import { joinSettings } from './inherit.js';
import { locked } from './policy.fixture.js';

const seeded = (numRuns) => ({ seed: 4, numRuns });
const nest = (key, value) => key.split('.').reduceRight((inner, name) => ({ [name]: inner }), value);
const oneOf = (key, values) => fc.constantFrom(...values).map((value) => nest(key, value));
const entryOf = (key, values) =>
  oneOf(
    key,
    values.map((value) => [value]),
  );

const HOSTS = ['a.test', 'x.a.test', '*.a.test', '*.a.test:443', 'a.test:80', '*', '127.0.0.1'];
const PATHS = [
  '~',
  '~/a',
  '~/a/b',
  '~/a/b/c',
  '~/a/*',
  '~/**/c',
  '/**/c',
  '/home',
  '/home/u/a/b',
  '~/.ssh',
  './b',
];
const ruled = (tool) => PATHS.map((path) => `${tool}(${path.replace(/^\//, '//')}/**)`);
const fetches = HOSTS.map((host) => `WebFetch(domain:${host})`);
const switches = (value, ...keys) => keys.map((key) => oneOf(`sandbox.${key}`, [value]));

const opening = fc.oneof(
  entryOf('sandbox.network.allowedDomains', HOSTS),
  entryOf('sandbox.network.allow', HOSTS),
  ...['allowRead', 'allowWrite', 'allow'].map((key) => entryOf(`sandbox.filesystem.${key}`, PATHS)),
  entryOf('permissions.additionalDirectories', PATHS),
  entryOf('permissions.allow', [...ruled('Edit'), ...fetches]),
  entryOf('sandbox.excludedCommands', ['git *', 'git push', 'git:*', '*']),
  fc.oneof(
    ...switches(true, 'filesystem.disabled', 'network.allowAllUnixSockets', 'network.allowLocalBinding'),
    ...switches(false, 'enabled', 'failIfUnavailable'),
    oneOf('sandbox.credentials.preset', ['none']),
    oneOf('sandbox.network.httpProxyPort', [8080]),
    oneOf('permissions.defaultMode', ['bypassPermissions']),
    oneOf('env.BASH_ENV', ['/x']),
  ),
);
const closing = fc.oneof(
  entryOf('sandbox.network.deniedDomains', HOSTS),
  ...['denyRead', 'denyRead', 'denyWrite', 'deny'].map((key) => entryOf(`sandbox.filesystem.${key}`, PATHS)),
  entryOf(
    'sandbox.credentials.files',
    PATHS.map((path) => ({ mode: 'deny', path })),
  ),
  entryOf('permissions.deny', [...ruled('Read'), ...ruled('Edit'), ...fetches]),
  fc.oneof(
    ...switches(true, 'failIfUnavailable', 'allowManagedExcludedCommandsOnly', 'network.strictAllowlist'),
    ...switches(true, 'network.allowManagedDomainsOnly', 'filesystem.allowManagedReadPathsOnly'),
    ...switches(false, 'allowUnsandboxedCommands', 'filesystem.disabled', 'network.allowAllUnixSockets'),
    oneOf('sandbox.enabledPlatforms', [['linux'], ['macos', 'linux', 'wsl']]),
  ),
);
const some = (part, maxLength, minLength = 0) => fc.array(part, { minLength, maxLength, size: 'max' });
const parts = (most, least = 0) => some(fc.oneof(opening, closing), most, least);
const joined = (list) => list.reduce((all, part) => joinSettings(all, part, []), {});
const settingsOf = (list) => joined([{ sandbox: { enabled: true } }, ...list]);
const level = fc.constantFrom('none', 'standard', 'strict');

function policyOf(settings, hardening) {
  const { additions } = harden(settings, hardening);
  return { name: 'p', extends: null, match: {}, priority: 0, hardening, settings, additions, tests: [] };
}

const device = fc.record({
  platform: fc.constantFrom('linux', 'macos', ...PLATFORMS),
  project: fc.constantFrom('/home/u/p', '/home/u/a', '/home/u'),
  user: some(opening, 3).map(joined),
  shared: some(opening, 2).map(joined),
});
const PROBES = [
  ...['a.test:443', 'a.test:80', 'x.a.test:443', 'y.a.test:22', 'b.test:443', '127.0.0.1:80', 'unix:/s'].map(
    (target) => ({ kind: 'connect', target }),
  ),
  { kind: 'connect', target: 'x.a.test:443', addresses: ['127.0.0.1'] },
  ...['git', 'git push', 'ls'].map((target) => ({ kind: 'command', target })),
  ...['~/f', '~/a/f', '~/a/b/f', '~/a/b/c/f', '~/.ssh/id_rsa', './b/c', './f', '/home/v', '/srv/c'].flatMap(
    (target) => [
      { kind: 'read', target },
      { kind: 'write', target },
    ],
  ),
];

/** The probes that are shut under `before` and are not known to be under `after`. */
function opened(before, after, { user, shared, ...place }) {
  const [was, is] = [before, after].map((content) =>
    explainer({
      runtime: 'claude-code',
      home: '/home/u',
      ...place,
      sources: [
        policySource(claudeCodeSettings(content), 'policy'),
        { scope: 'user', file: '/home/u/.claude/settings.json', state: 'read', settings: user },
        { scope: 'project', file: `${place.project}/.claude/settings.json`, state: 'read', settings: shared },
      ],
    }),
  );
  const shut = (explain, probe) => /^(blocked|sandboxed|refused-to-start)$/.test(explain(probe).outcome);
  // For a host that bypass mode lets through, the evaluator does not look at what the name resolves to.
  const bypass = JSON.stringify([before, after, user, shared]).includes('bypassPermissions');
  return PROBES.filter((probe) => !(bypass && 'addresses' in probe) && shut(was, probe) && !shut(is, probe));
}

it('never says same or tightens of a change that opens a probe, nor same of one that shuts one', () => {
  const seen = { same: 0, tightens: 0, widens: 0, mixed: 0, opened: 0 };
  const property = fc.property(
    parts(8),
    parts(1),
    parts(2),
    level,
    some(device, 3, 3),
    (kept, gone, come, hardening, devices) => {
      const [before, after] = [gone, come].map((own) => policyOf(settingsOf([...kept, ...own]), hardening));
      const { verdict } = diffPolicies(before, after);
      const open = devices.flatMap((each) => opened(before, after, each));
      seen[verdict]++;
      if (open.length > 0) seen.opened++;
      expect(verdict === 'same' || verdict === 'tightens' ? open : []).toEqual([]);
      expect(verdict === 'same' ? devices.flatMap((each) => opened(after, before, each)) : []).toEqual([]);
    },
  );
  fc.assert(property, seeded(300));
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5);
}, 120_000);

it('hardening opens no probe, is never taken for widening, and adds nothing the second time', () => {
  const property = fc.property(parts(8), level, device, (list, hardening, each) => {
    const [plain, hardened] = ['none', hardening].map((chosen) => policyOf(settingsOf(list), chosen));
    expect(opened(plain, hardened, each)).toEqual([]);
    expect(diffPolicies(plain, hardened).verdict).toMatch(/same|tightens/);
    expect(harden(claudeCodeSettings(hardened!), hardening).additions).toEqual([]);
  });
  fc.assert(property, seeded(120));
}, 120_000);

const sample = locked({
  network: { allowedDomains: ['*.a.test'] },
  filesystem: { denyRead: ['~/a'] },
  env: { A: 'é' },
});
const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('{}[]<>*&!|:,"\'\\\n -#~0')));
const mutated = (...samples) =>
  fc
    .tuple(fc.constantFrom(...samples), some(fc.tuple(fc.nat(5000), fc.nat(6), some(byte, 3)), 3, 1))
    .map(([text, edits]) => {
      const bytes = [...Buffer.from(text)];
      for (const [at, length, put] of edits) bytes.splice(at % bytes.length, length, ...put);
      return Uint8Array.from(bytes);
    });

it('imports a damaged file as a valid policy, or refuses it', () => {
  const quiet = vi.spyOn(console, 'error').mockReturnValue();
  const reg = `REGEDIT4\n[HKLM\\SOFTWARE\\Policies\\ClaudeCode]\n"Settings"=${JSON.stringify(JSON.stringify(sample))}`;
  const property = fc.property(
    mutated(JSON.stringify(sample), build(sample), buildBinary(sample), reg),
    (bytes) => {
      try {
        return compilePolicies(
          [{ file: 'p.yaml', text: importPolicy('p', { file: 'input', bytes }).policy }],
          [],
        ).ok;
      } catch (failure) {
        return hasCode(failure, 'invalid-import');
      }
    },
  );
  expect(fc.check(property, seeded(400)).counterexample).toBeNull();
  quiet.mockRestore();
}, 120_000);
