import { findingSchema } from '@lockstep/model';
import { OUTSIDE_ROUTES } from '@lockstep/settings';
import { describe, expect, it } from 'vitest';
import { FILES, source } from '../explain/observations.fixture.js';
import { HARDENED, all, device, fourLocks, states } from './device.fixture.js';
import { evaluateDevice, evaluateUser, judgePolicy as judgeInstalled } from './evaluate.js';

const judge = (files?, more?) => evaluateDevice(JSON.parse(JSON.stringify(device(files, more))));
const judgePolicy = (settings, platform?) => judgeInstalled({ settings, file: 'the policy' }, platform);
const bases = ({ locks }) =>
  Object.values<any>(locks)
    .map(({ basis }) => basis)
    .join(' ');

describe('a policy', () => {
  it('names each open route, and is enforced only where none is', () => {
    const bare = judgePolicy(fourLocks());
    expect(bases(bare)).toBe(all('observed'));
    expect(bare.routes.map(({ key }) => key)).toEqual(
      expect.arrayContaining(['sandbox.excludedCommands', 'env.BASH_ENV', 'sandbox.filesystem.allowWrite']),
    );
    expect(bases(judgePolicy(HARDENED))).toBe('observed observed observed enforced');
    expect(judgePolicy(HARDENED).routes.filter(({ key }) => /^(sandbox|env)\./.test(key))).toEqual([]);
    expect(judgePolicy(HARDENED, 'macos').routes[0]?.key).toBe('sandbox.allowAppleEvents');
  });

  it('leaves a route open for a deny that a write grant can reopen', () => {
    const policy = structuredClone(HARDENED);
    policy.sandbox.filesystem.denyRead.push('~/');
    const route = ({ routes }) => routes.find(({ key }) => key === 'sandbox.filesystem.allowWrite')?.locks;
    expect([route(judgePolicy(HARDENED)), route(judgePolicy(policy))]).toEqual([undefined, ['readPaths']]);
  });

  it('lists what it leaves outside', () => {
    const names = (policy) => judgePolicy(policy).outside.map(({ name }) => name);
    expect(names(HARDENED)).toEqual(['signInHelpers', 'shellStartup', 'processWrapper']);
    const hooks = { Stop: [{ hooks: [{ type: 'command', command: '/opt/audit --token secret' }] }] };
    expect(judgePolicy({ ...HARDENED, hooks }).outside[0]).toEqual({
      name: 'hooks',
      description: expect.stringMatching(/: audit\.$/),
    });
  });

  it.each([
    [{ enabled: false }, 'off broken broken broken'],
    [{ excludedCommands: ['docker *'] }, all('held')],
    [{ network: { httpProxyPort: 3128 } }, 'held unknown held held'],
    [{ filesystem: { disabled: true } }, 'held held broken held'],
  ])('with %j of its own is %s', (sandbox, expected) => {
    expect(states(judgePolicy(fourLocks(sandbox)))).toBe(expected);
  });

  it('says which settings a local change can still move', () => {
    const control = (policy, key) =>
      judgePolicy(policy).controls.find((each) => each.key === `sandbox.${key}`);
    expect(control(fourLocks(), 'excludedCommands')).toMatchObject({
      state: 'open',
      scopes: ['flag', 'user'],
    });
    expect(control(HARDENED, 'excludedCommands')).toMatchObject({ state: 'locked', scopes: [] });
    expect(control(HARDENED, 'network.allowedDomains')?.state).toBe('locked');
    expect(control(HARDENED, 'filesystem.denyRead')?.scopes).toHaveLength(4);
    expect(control(HARDENED, 'enabledPlatforms')?.state).toBe('ignored');
  });
});

describe("a user's file", () => {
  it.each([
    [{ env: { BASH_ENV: '/x' } }, 'broken broken broken held'],
    [{ env: { SHELL: '/home/dev/bash' } }, 'broken broken broken held'],
    [{ sandbox: { network: { allowAllUnixSockets: true } } }, 'broken broken broken held'],
    [{ permissions: { defaultMode: 'bypassPermissions' } }, 'broken broken broken held'],
    [{ permissions: { additionalDirectories: ['../../../srv/secret'] } }, 'held held broken held'],
    [{ sandbox: { enabled: false, failIfUnavailable: false } }, all('held')],
    [{ env: { SHELL: '/bin/zsh', PATH: '/opt/bin' }, hooks: { Stop: [] }, apiKeyHelper: 'x' }, all('held')],
  ])('with %j leaves the four keys %s, and cannot move a hardened policy', (user, expected) => {
    expect(states(judge({ user }))).toBe(expected);
    expect(states(judge({ policy: HARDENED, user }))).toBe(all('held'));
  });

  it('reopens a deny that is relative to the project', () => {
    const policy = fourLocks({ filesystem: { denyRead: ['./keys'] } });
    const granting = (path) => judge({ policy, user: { sandbox: { filesystem: { allowWrite: [path] } } } });
    expect(granting('~/proj/keys').findings).toMatchObject([{ lock: 'readPaths' }]);
    expect(granting('~/keys').findings).toMatchObject([{ lock: null }]);
  });

  it('gives away no secret, wherever it is put', () => {
    const user: any = {
      env: { TOKEN: 's3cret', 'BASH_FUNC_echo%%': 's3cret' },
      permissions: { allow: ['Bash(curl -u s3cret)'] },
      sandbox: {
        ripgrep: { command: 'rg', args: ['s3cret'] },
        token: 's3cret',
        network: { allowedDomains: ['https://s3cret@a.example'] },
      },
    };
    for (const key of OUTSIDE_ROUTES.flatMap(({ keys }) => keys)) {
      if (key.startsWith('env.')) user.env[key.slice(4)] = '$(s3cret)';
      else user[key] = 's3cret';
    }
    const result = judge({
      user,
      project: user,
      local: '{"a": s3cret}',
      remote: { ...user, managedSourcesBehavior: 'merge' },
    });
    expect(result.findings.map((finding) => findingSchema.parse(finding)).length).toBeGreaterThan(40);
    expect(JSON.stringify(result)).not.toContain('s3cret');
  });

  it('cannot flood the findings', () => {
    const allowedDomains = Array.from({ length: 5000 }, (_, n) => `h${n}.example`);
    const { findings } = judge({ user: { sandbox: { network: { allowedDomains } } } });
    expect(findings).toHaveLength(51);
    expect(findings.at(-1)?.message).toContain('4950 more');
  });
});

describe('a device', () => {
  it('is unknown where the files do not settle it', () => {
    expect(states(judge({ managed: { policyHelper: { path: '/h' } } }))).toBe(all('unknown'));
    expect(states(judge({ remote: fourLocks() }))).toBe(all('unknown'));
    expect(states(judge({}, { gaps: [{ file: '/etc/passwd', reason: 'it timed out' }] }))).toBe(
      all('unknown'),
    );
    const snapshot = device();
    snapshot.users[0].sources = [
      { scope: 'user', file: FILES.user, state: 'unscanned', reason: 'it is a FIFO' },
    ];
    expect(states(evaluateDevice(snapshot))).toBe('unknown unknown unknown held');
  });

  it('is broken by a managed folder that others can write, or a platform list that is not the policy’s', () => {
    expect(states(judge({}, { writable: [{ file: '/etc/claude-code', by: 'everyone' }] }))).toBe(
      all('broken'),
    );
    const policy = fourLocks({ enabledPlatforms: undefined });
    expect(states(judge({ policy, managed: { sandbox: { enabledPlatforms: ['macos'] } } }))).toBe(
      all('broken'),
    );
  });

  it('is broken when the installed file is not the policy', () => {
    const dropIns = { 'zz-lockstep.json': fourLocks({ filesystem: { denyRead: [] } }) };
    expect(states(judge({ dropIns }))).toBe('held held broken held');
    expect(states(judge({}, { managed: [] }))).toBe(all('broken'));
  });

  it('that is not enrolled is asked for a lock by any managed file', () => {
    const dropIns = { 'z.json': { sandbox: { enabled: false } } };
    expect(states(judge({ policy: null, managed: fourLocks(), dropIns }))).toBe(all('broken'));
    for (const list of ['denyRead', 'deny']) {
      const mistyped = fourLocks({ filesystem: { [list]: '/srv/secret' } });
      expect(states(judge({ policy: null, managed: mistyped }))).toBe('held held broken held');
    }
  });

  it('is broken by a project in a denied folder, but not by one in a denied home', () => {
    const denying = (path) => states(judge({ policy: fourLocks({ filesystem: { denyRead: [path] } }) }));
    expect([denying('~/proj'), denying('~/')]).toEqual(['held held broken held', all('held')]);
  });

  it('takes the worst of its users, while each user sees only their own findings', () => {
    const snapshot = device({ user: { sandbox: { excludedCommands: ['sh *'] } } });
    const other = { name: 'other', home: '/home/other', sources: [], projects: [], gaps: [] };
    snapshot.users.unshift(other);
    expect(evaluateDevice(snapshot).locks.sandbox.state).toBe('broken');
    expect(evaluateUser(snapshot, other)).toMatchObject({
      locks: { sandbox: { state: 'held' } },
      findings: [],
    });
  });

  it('finds the one bad project in ten thousand', () => {
    const snapshot = device();
    snapshot.users[0].projects = Array.from({ length: 10_000 }, (_, n) => ({
      folder: `/p/${n}`,
      trusted: false,
      sources: [
        source('project', `/p/${n}/.claude/settings.json`, { env: { BASH_ENV: n === 9876 ? '/x' : '' } }),
      ],
    }));
    expect(evaluateDevice(snapshot).findings).toMatchObject([
      { file: '/p/9876/.claude/settings.json', lock: 'sandbox' },
    ]);
  });
});
