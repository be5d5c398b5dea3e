// The answers that the real client cannot confirm, because they are doubts, and monitoring. test/clients has the rest.
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { codexExplainer } from './explain.js';
import { NO_USER } from './locks.js';
import { compareCodex } from './monitor.js';

const settingsWith = (network = {}, denyRead = ['~/secret', '~/vault/*.pem']) => ({
  sandbox: {
    enabled: true,
    network: { allowManagedDomainsOnly: true, allowedDomains: ['a.test'], ...network },
    filesystem: { denyRead },
  },
});
const device = (more = {}): any => ({
  platform: 'linux',
  settings: settingsWith(),
  file: { path: '/requirements.toml', state: 'installed' },
  writable: [],
  sandbox: { state: 'available' },
  outranking: [],
  clients: [],
  gaps: [],
  ...more,
});
const user = (config = '', more = {}): any => ({
  ...NO_USER,
  home: '/home/dev',
  configs: [{ file: '/config.toml', scope: 'user', alwaysRead: true, config: parse(config) }],
  ...more,
});
const profile = (paths: string, rest = '') =>
  `[permissions.mine]\nfilesystem = { ":root" = "read", ${paths} }\n${rest}`;

const SECRET = { kind: 'read', target: '~/secret/inner/key' };
test.each([
  ['a foreign file', { file: { path: '/r', state: 'foreign' } }, {}, SECRET, 'not written by Lockstep'],
  ['Windows', { platform: 'windows' }, {}, SECRET, 'on Windows'],
  ['an old copy', { clients: [{ path: '/codex', version: '0.1.0' }] }, {}, SECRET, 'upgrade it'],
  ['no sandbox asked for', { settings: {} }, {}, SECRET, 'does not turn the sandbox on'],
  [
    'an unread file',
    {},
    { gaps: [{ file: '/c', reason: 'x', locks: ['readPaths'] }] },
    { kind: 'connect', target: 'a.test' },
    'did not read /c',
  ],
  [
    'a project in a denied path',
    {},
    { workspaces: [{ folder: '/home/dev/secret/inner' }] },
    SECRET,
    'reopens',
  ],
  [
    'a limit on globs',
    {},
    { depthLimits: ['/c'] },
    { kind: 'read', target: '~/vault/a.pem' },
    'glob_scan_max_depth',
  ],
  [
    'a private address',
    {},
    {},
    { kind: 'connect', target: 'a.test', addresses: ['10.0.0.1'] },
    'private addresses',
  ],
  ['a write in the project', {}, {}, { kind: 'write', target: 'src/a' }, 'workspace-write'],
  [
    'a profile that may not be in use',
    {},
    user(profile('"~/open" = "deny"')),
    { kind: 'read', target: '~/open' },
    'may not be in use',
  ],
  [
    'a rule of another form',
    {},
    user(profile('":tmpdir" = "write"')),
    { kind: 'write', target: '~/open' },
    'may make',
  ],
  ['an extension', {}, {}, { kind: 'extension', target: 'npx server' }, 'MCP servers'],
])('%s makes the answer unknown, with the reason', (_, onDevice, ofUser, probe: any, reason) => {
  expect(codexExplainer(device(onDevice), user('', ofUser), '/home/dev/project')(probe)).toMatchObject({
    outcome: 'unknown',
    reason: expect.stringContaining(reason),
  });
});

const LOOSE = `sandbox_mode = "danger-full-access"
features.network_proxy = true
${profile('"~/secret/inner" = "read", "~/open" = "write"', 'network.domains = { "a.test" = "allow", "**.b.test" = "allow", "c.test" = "deny" }')}`;
const compared = (settings: any, onDevice = {}) =>
  compareCodex(device(onDevice), user(LOOSE), {
    settings,
    stopped: undefined,
    ruleFiles: ['/default.rules'],
  });
const stopped = (settings: any) => compared(settings).stopped.map(({ key, value }) => value ?? key);

test('monitoring lists what works today and would stop, and nothing that is stopped already', () => {
  expect(stopped(null)).toEqual(['danger-full-access', '**.b.test', '~/secret/inner', 'prefix_rule']);
  expect(stopped(settingsWith({ allowManagedDomainsOnly: false }))).toEqual(['**.b.test']);
  expect(stopped(settingsWith({}, []))).toEqual(['~/secret/inner']);
  expect(compared(settingsWith())).toEqual({ stopped: [], unjudged: 0 });
});

test("monitoring claims nothing where someone else's file would keep the policy out", () => {
  expect(compared(null, { file: { path: '/r', state: 'foreign' } })).toEqual({ stopped: [], unjudged: 1 });
  expect(compared(null, { file: { path: '/r', state: 'missing' } }).stopped).toHaveLength(4);
});
