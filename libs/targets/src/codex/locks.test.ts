import { expect, test } from 'vitest';
import { codexLocks, type CodexDevice } from './locks.js';

const settings = (sandbox = {}) => ({
  sandbox: {
    enabled: true,
    failIfUnavailable: true,
    network: { allowManagedDomainsOnly: true },
    filesystem: { allowManagedReadPathsOnly: true },
    ...sandbox,
  },
});
const DEVICE: CodexDevice = {
  platform: 'linux',
  settings: settings(),
  file: { path: '/etc/codex/requirements.toml', state: 'installed' },
  closed: undefined,
  writable: [],
  sandbox: { state: 'available' },
  outranking: [],
  clients: [],
  gaps: [],
};
const mdm = (requirements) => ({ outranking: [{ file: 'profile', requirements, cached: false }] });
const rootGlob = { filesystem: { allowManagedReadPathsOnly: true, denyRead: ['/**/*.env'] } };

test.each<[string, Partial<CodexDevice>, string]>([
  ['nothing amiss', {}, 'held held held held'],
  ['no sandbox asked for', { settings: settings({ enabled: false }) }, 'off off off off'],
  [
    'an unlisted platform',
    { settings: settings({ enabledPlatforms: ['macos'] }) },
    'exempt exempt exempt exempt',
  ],
  ['a path that Codex cannot deny', { settings: settings(rootGlob) }, 'held held broken held'],
  [
    'no user namespaces',
    { sandbox: { state: 'failing', reason: '', fix: '' } },
    'unavailable unavailable unavailable held',
  ],
  ['no bubblewrap', { sandbox: { state: 'missing', reason: '', fix: '' } }, 'unknown unknown unknown held'],
  [
    'a client of no known version',
    { clients: [{ path: '/x', version: null }] },
    'unknown unknown unknown unknown',
  ],
  ['Windows', { platform: 'windows' }, 'unknown unknown unknown unknown'],
  ['a profile about something else', mdm({ allowed_web_search_modes: [] }), 'held held held held'],
  ['a profile about the network', mdm({ network_proxy: {} }), 'held unknown held held'],
  [
    'a profile that allows full access',
    mdm({ allowed_sandbox_modes: ['danger-full-access'] }),
    'broken broken broken broken',
  ],
])('%s', (_, changes, expected) => {
  const states = Object.values(codexLocks({ ...DEVICE, ...changes })).map(({ state }) => state);
  expect(states.join(' ')).toBe(expected);
});
