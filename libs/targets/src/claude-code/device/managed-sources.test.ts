// Several managed sources on one device. test/clients/server-managed.test.ts holds the rules against the real client.
import { describe, expect, it } from 'vitest';
import { source } from '../explain/observations.fixture.js';
import { installedPolicy } from '../extensions/confinement.js';
import { serversIn } from '../extensions/declared.js';
import { resolveManaged } from '../sources/managed.js';
import { all, device, fourLocks, HARDENED, OWN, REMOTE, states } from './device.fixture.js';
import { evaluateDevice, evaluateUser } from './evaluate.js';

const judge = (files, more = {}) => evaluateDevice(device({ policy: HARDENED, ...files }, more));
const merged = (settings) => ({ managedSourcesBehavior: 'merge', model: 'x', ...settings });

describe('server-managed settings', () => {
  it('break the locks until they merge, as the remedy says, and then leave them observed', () => {
    const shadowing = judge({ remote: { model: 'x' } });
    expect(states(shadowing)).toBe(all('broken'));
    expect(shadowing.findings[0]?.remedy).toContain('managedSourcesBehavior: "merge" in the server-managed');

    const machine = device({ policy: HARDENED, remote: merged({}) });
    const { locks, shadowedBy } = evaluateUser(machine, machine.users[0]);
    for (const lock of Object.values(locks))
      expect(lock).toEqual({
        state: 'held',
        basis: 'observed',
        reason: expect.stringContaining('server-managed'),
      });
    expect(shadowedBy).toEqual([]);
    expect(judge({}).locks.failIfUnavailable.basis).toBe('enforced');
  });

  it.each([
    [{ sandbox: { enabled: false, failIfUnavailable: false, allowUnsandboxedCommands: true } }, all('held')],
    [{ sandbox: { network: { allowAllUnixSockets: true } } }, all('held')],
    [{ sandbox: { network: { allowedDomains: ['git.corp.example'] } } }, all('held')],
    [{ sandbox: { network: { allowedDomains: ['new.example'] } } }, 'held broken held held'],
    [{ sandbox: { excludedCommands: ['sh *'] } }, 'broken broken broken held'],
    [{ env: { BASH_ENV: '/x' } }, 'broken broken broken held'],
    [{ sandbox: { bwrapPath: '/home/dev/bwrap' } }, 'broken broken broken held'],
    [{ apiKeyHelper: '/opt/key' }, all('held')],
    [{ managedMcpServers: { a: { type: 'http', url: 'https://mcp.corp.example' } } }, all('held')],
    [{ managedMcpServers: { a: { type: 'http', url: 'https://mcp.example' } } }, 'held broken held held'],
    [{ sandbox: { enabledPlatforms: ['macos'] } }, all('broken')],
  ])('that merge in %j leave the locks %s', (settings, expected) => {
    expect(states(judge({ remote: merged(settings) }))).toBe(expected);
  });

  it("start hooks that are judged as a user's are, whatever locks users' hooks", () => {
    const hooks = { Stop: [{ hooks: [{ type: 'command', command: '/opt/notify', args: [] }] }] };
    const under = (locks) => states(judge({ policy: { ...HARDENED, ...locks }, remote: merged({ hooks }) }));
    expect(under({ allowManagedHooksOnly: true })).toBe('broken broken broken held');
    expect(under({ disableAllHooks: true })).toBe(all('held'));
  });

  it("replace an allowlist whole, and permit nothing that is not an administrator's", () => {
    const url = 'https://mcp.example/';
    const allowing = { allowManagedMcpServersOnly: true, allowedMcpServers: [{ serverUrl: url }] };
    const outcome = (own, remote) => {
      const machine = device({ policy: { ...HARDENED, ...own }, remote: merged(remote) });
      machine.users[0].extensions = serversIn({ a: { type: 'http', url } }, { scope: 'user', file: '/f' });
      const result = evaluateDevice(machine);
      return `${result.extensions[0]?.state} ${result.locks.domains.state}`;
    };
    expect(outcome(allowing, {})).toBe('unconfined held');
    expect(outcome(allowing, { allowedMcpServers: [] })).toBe('blocked held');
    expect(outcome({ ...allowing, allowedMcpServers: [] }, allowing)).toBe('unconfined broken');
  });

  it('leave a platform exempt that the policy leaves out', () => {
    expect(states(judge({ remote: merged({}) }, { platform: 'windows' }))).toBe(all('exempt'));
  });

  it('raise no lock from a cache that its user wrote', () => {
    const forged = device({ policy: null, remote: merged(fourLocks()) });
    expect(states(evaluateUser(forged, forged.users[0]))).toBe(all('unknown'));
    const dropIns = { 'zzz.json': { sandbox: { enabled: false } } };
    expect(states(judge({ dropIns, remote: merged(HARDENED) }))).toBe(all('broken'));
  });

  it('lose the pins of sign-in helpers, which count only in the highest source', () => {
    const files = { policy: { ...HARDENED, apiKeyHelper: '' }, project: { apiKeyHelper: './key.sh' } };
    expect(states(judge(files))).toBe(all('held'));
    expect(states(judge({ ...files, remote: merged({}) }))).toBe('broken broken broken held');
  });
});

describe('a lower source', () => {
  const valuesUnder = (top, lower) => {
    const sources = [source('managed', REMOTE, top, 'remote'), source('managed', OWN, lower, 'drop-in')];
    const { values } = resolveManaged(sources, 'linux');
    return Object.fromEntries([...values].map(([key, { value }]) => [key, value]));
  };

  it('still gives variables, programs and some switches when it is shadowed', () => {
    const lower = {
      env: { BASH_ENV: '', LD_PRELOAD: '' },
      sandbox: {
        enabled: true,
        bwrapPath: '/opt/bwrap',
        socatPath: '/opt/socat',
        filesystem: { disabled: true },
        network: { strictAllowlist: true },
      },
    };
    expect(valuesUnder({ env: { BASH_ENV: '/top' }, sandbox: { socatPath: '/top' } }, lower)).toEqual({
      'env.BASH_ENV': '/top',
      'env.LD_PRELOAD': '',
      'sandbox.bwrapPath': '/opt/bwrap',
      'sandbox.socatPath': '/top',
      'sandbox.filesystem.disabled': true,
      'sandbox.network.strictAllowlist': true,
    });
  });

  it("gives a merge no loose switch, and none of the highest source's own keys", () => {
    const lower = {
      parentSettingsBehavior: 'merge',
      permissions: { defaultMode: 'bypassPermissions' },
      sandbox: { enabled: true, allowUnsandboxedCommands: true, filesystem: { disabled: true } },
    };
    expect(valuesUnder(merged({}), lower)).toEqual({
      managedSourcesBehavior: 'merge',
      'sandbox.enabled': true,
    });
  });

  it('breaks a lock from under a source that shadows it', () => {
    const under = (managed) => {
      const mac = device({ policy: fourLocks(), managed }, { platform: 'macos' });
      mac.managed.push(source('managed', '/profile', fourLocks(), 'os-policy'));
      return states(evaluateDevice(mac));
    };
    expect(under({ sandbox: { excludedCommands: ['sh *'] } })).toBe(all('held'));
    expect(under({ env: { BASH_ENV: '/x' } })).toBe('broken broken broken held');
    expect(under({ sandbox: { filesystem: { disabled: true } } })).toBe('held held broken held');
  });
});

it("says when the policy empties an administrator's own program in another file", () => {
  const managed = { env: { LD_PRELOAD: '/opt/audit.so' } };
  expect(judge({ managed }).findings).toMatchObject([
    { key: 'env.LD_PRELOAD', effect: 'blocked', remedy: expect.stringContaining('write it in the policy') },
  ]);
  expect(judge({}).findings).toEqual([]);
});

it("says when the launcher takes the place of an administrator's own prefix", () => {
  const content: any = { settings: HARDENED, additions: [], extensions: { confine: true } };
  const policy = installedPolicy(content, OWN, 'linux');
  const findingsBeside = (managed) => judge({ policy: policy.settings, managed }, { policy }).findings;
  expect(findingsBeside({ env: { CLAUDE_CODE_SHELL_PREFIX: '/opt/audit' } })).toMatchObject([
    { key: 'env.CLAUDE_CODE_SHELL_PREFIX', remedy: expect.stringContaining('extensions.confine') },
  ]);
  expect(findingsBeside({})).toEqual([]);
});

it.each([
  ['a malformed file', { managed: '{,}' }, {}, /Correct the file/],
  ['a helper', { managed: { policyHelper: { path: '/h' } } }, {}, /Remove it/],
  ['a cache that stands alone', { remote: HARDENED }, {}, /Set managedSourcesBehavior/],
  ["the policy's proxy", { policy: fourLocks({ network: { httpProxyPort: 3128 } }) }, {}, /Remove it/],
  ['an old client', {}, { clients: [{ path: '/c', version: '2.0.77' }] }, /delete it/i],
  ['a client of no known version', {}, { clients: [{ path: '/c', version: null }] }, /delete it/i],
  ['an untried sandbox', {}, { sandbox: { state: 'unknown', reason: 'it hung' } }, /lockstep-agent doctor/],
  ['a gap', {}, { gaps: [{ file: '/f', reason: 'it is a FIFO' }] }, /Make it an ordinary file/],
  [
    'a gap with a fix',
    {},
    { gaps: [{ file: '/f', reason: 'it hung', fix: 'Mount it.' }] },
    /hung\. Mount it\.$/,
  ],
])('the doubt over %s names its fix', (_name, files, more, fix) => {
  expect(judge(files, more).locks.domains).toMatchObject({
    state: 'unknown',
    reason: expect.stringMatching(fix),
  });
});
