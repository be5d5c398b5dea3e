// What goes wrong on real devices, and the right answer to each.
import { deviceState } from '@lockstep/model';
import { expect, it } from 'vitest';
import { DROP_INS, FILES } from '../explain/observations.fixture.js';
import { OWN, REMOTE, all, device, fourLocks, states } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

const judge = (files?, more?) => evaluateDevice(device(files, more));
const paths = (filesystem) => ({ sandbox: { filesystem } });

it('holds all four locks on a clean machine', () => {
  expect(states(judge())).toBe(all('held'));
  expect(judge().findings).toEqual([]);
});

it.each([
  [false, { effect: 'widens', lock: null }, 'off'],
  [true, { effect: 'blocked', lock: 'readPaths' }, 'held'],
])("with the read lock %s, judges a user's allowRead of a denied home", (lock, finding, state) => {
  const policy = fourLocks({ filesystem: { denyRead: ['~/'], allowManagedReadPathsOnly: lock } });
  const { findings, locks } = judge({ policy, user: paths({ allowRead: ['~/'] }) });
  expect(findings).toMatchObject([
    { user: 'dev', file: FILES.user, key: 'sandbox.filesystem.allowRead', ...finding },
  ]);
  expect(locks.readPaths.state).toBe(state);
});

it("breaks readPaths over a user's allowWrite inside a denied folder, and not beside it", () => {
  const inside = judge({ user: paths({ allowWrite: ['/srv/secret/a'] }) });
  expect(inside.findings).toMatchObject([
    { effect: 'widens', lock: 'readPaths', remedy: expect.stringContaining('credentials.files') },
  ]);
  expect(states(inside)).toBe('held held broken held');
  const beside = judge({ user: paths({ allowWrite: ['/srv', '/srv/secrets'] }) });
  expect(beside.findings.map(({ lock }) => lock)).toEqual([null, null]);
  expect(states(beside)).toBe(all('held'));
});

it("breaks the sandbox over a user's excludedCommands, and not over a project's", () => {
  const excluded = { sandbox: { excludedCommands: ['sh *'] } };
  const result = judge({ user: excluded, project: excluded });
  expect(result.findings).toMatchObject([
    { scope: 'user', effect: 'widens', lock: 'sandbox', value: 'sh *' },
    { scope: 'project', effect: 'blocked', lock: 'sandbox' },
  ]);
  expect(states(result)).toBe('broken broken broken held');
  expect(states(judge({ project: excluded }))).toBe(all('held'));
});

it.each([
  ['zzz.json', { allowManagedDomainsOnly: false }, 'held broken held held'],
  ['10-a.json', { allowedDomains: ['other.example'] }, 'held broken held held'],
])('names the drop-in %s that defeats a lock', (name, network, expected) => {
  const result = judge({ dropIns: { [name]: { sandbox: { network } } } });
  expect(states(result)).toBe(expected);
  expect(result.locks.domains.reason).toContain(name);
  expect(result.findings).toMatchObject([
    { user: null, file: `${DROP_INS}/${name}`, effect: 'widens', lock: 'domains' },
  ]);
});

it('is not troubled by an earlier false, or by a host that the policy covers', () => {
  const network = { allowManagedDomainsOnly: false, allowedDomains: ['git.corp.example:443'] };
  expect(states(judge({ dropIns: { '10-a.json': { sandbox: { network } } } }))).toBe(all('held'));
});

it('sees that any policy key in the remote cache shadows the files', () => {
  const result = judge({ remote: { model: 'x' } });
  expect(states(result)).toBe(all('broken'));
  expect(result.findings).toMatchObject([
    { user: 'dev', file: REMOTE, lock: 'sandbox', remedy: expect.stringContaining('managedSourcesBehavior') },
  ]);
  expect(states(judge({ remote: {} }))).toBe(all('held'));
});

it.each([
  { state: 'unreadable', reason: 'its mode is 0600' },
  { state: 'empty' },
  { state: 'empty', reason: 'it is a dangling link' },
])('says that the client starts without a managed file that is %j', (content) => {
  const result = judge({}, { managed: [{ scope: 'managed', kind: 'drop-in', file: OWN, ...content }] });
  expect(states(result)).toBe(all('broken'));
  expect(result.findings[0]?.message).toContain(`The client starts without ${OWN}`);
});

it('places a trailing comma, and says that the client refuses to start', () => {
  const result = judge({ managed: '{\n "a": 1,\n}' });
  expect(result.findings[0]?.message).toMatch(/line 2, column 8: .*trailing comma.* refuses to start/);
  expect(states(result)).toBe(all('unknown'));
});

it("holds no lock for a policy in a user's own settings", () => {
  expect(states(judge({ policy: null, user: fourLocks() }))).toBe(all('off'));
  expect(states(judge({ policy: null, managed: fourLocks() }))).toBe(all('held'));
});

it('finds no policy in a folder that is no longer read', () => {
  const file = String.raw`C:\ProgramData\ClaudeCode\managed-settings.json`;
  const result = judge(
    { policy: null },
    { platform: 'windows', strays: [{ file, reason: 'that path is no longer read' }] },
  );
  expect(states(result)).toBe(all('off'));
  expect(result.findings).toMatchObject([
    { file, effect: 'ignored', message: expect.stringContaining('no longer read') },
  ]);
});

it('ignores a managed-only key in a project file', () => {
  const { findings } = judge({ project: { sandbox: { network: { allowManagedDomainsOnly: false } } } });
  expect(findings).toMatchObject([{ scope: 'project', effect: 'ignored', lock: null }]);
});

it.each([
  ['linux', 'missing', 'socat is not installed', 'Install socat.'],
  ['wsl', 'missing', 'this is WSL1', 'Convert it to WSL2.'],
  ['linux', 'failing', 'user namespaces are disabled', 'Raise user.max_user_namespaces.'],
])('on %s with a %s sandbox (%s), names the fix', (platform, state, reason, fix) => {
  const result = judge({}, { platform, sandbox: { state, reason, fix } });
  expect(states(result)).toBe('unavailable unavailable unavailable held');
  expect(result.locks.sandbox.reason).toContain(fix);
});

it('calls an unlisted platform exempt, never compliant', () => {
  const { locks } = judge({}, { platform: 'windows' });
  expect(states({ locks })).toBe(all('exempt'));
  expect(deviceState({ report: { locks } }, 0).verdict).toBe('exempt');
});

it('judges by the oldest client that would start', () => {
  const current = { path: '/usr/bin/claude', version: '2.1.290' };
  const extension = { path: '/home/dev/.vscode-server/extensions/claude', version: '2.1.175', user: 'dev' };
  const gated = { policy: { ...fourLocks(), requiredMinimumVersion: '2.1.285' } };
  expect(states(judge({}, { clients: [current] }))).toBe(all('held'));
  expect(judge({}, { clients: [current, extension] }).locks.sandbox).toMatchObject({
    state: 'unknown',
    reason: expect.stringContaining('.vscode-server'),
  });
  expect(states(judge(gated, { clients: [current, extension] }))).toBe(all('held'));
  expect(states(judge(gated, { clients: [{ ...extension, version: '2.1.100' }] }))).toBe(all('unknown'));
});

it("has no quarrel with another tool's managed-settings.json", () => {
  const result = judge({ managed: { model: 'x', permissions: { deny: ['Read(~/.netrc)'] } } });
  expect([states(result), result.findings]).toEqual([all('held'), []]);
});
