import { expect, test } from 'vitest';
import { installedPolicy } from '../extensions/confinement.js';
import { all, device, HARDENED, OWN, states } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

function shownValues(sandbox: any) {
  const sources: any = [
    { scope: 'user', file: '/home/dev/.claude/settings.json', state: 'read', settings: { sandbox } },
  ];
  const users = [{ name: 'dev', home: '/home/dev', sources, projects: [], gaps: [] }];
  const rest = { managed: [], writable: [], strays: [], clients: [], gaps: [] };
  const { findings } = evaluateDevice({
    platform: 'linux',
    policy: null,
    sandbox: { state: 'available' },
    users,
    ...rest,
  });
  expect(JSON.stringify(findings)).not.toMatch(/secret/i);
  return findings.map(({ value }) => value);
}

test.each([
  ['docker compose up *', 'docker compose up *'],
  ['/opt/bin/tool:*', '/opt/bin/tool:*'],
  ['TOKEN=secret deploy *', '…'],
  ['mysql -psecret *', 'mysql …'],
  ['deploy --token secret', 'deploy --token …'],
  ['curl -H "Authorization: Bearer SECRET" *', 'curl …'],
])('the exclusion %s is reported as %s', (pattern, shown) => {
  expect(shownValues({ excludedCommands: [pattern] })).toEqual([shown]);
});

test.each([
  ['*.a.example:443', '*.a.example:443'],
  ['https://dev:secret@a.example', undefined],
  ['https://a.example/hook?token=secret', undefined],
])('the host %s is reported as %s', (host, shown) => {
  expect(shownValues({ network: { allowedDomains: [host] } })).toEqual([shown]);
});

// The real client's Write tool follows a project's Edit rule that its sandbox drops.
const messageFor = (project) => evaluateDevice(device({ policy: HARDENED, project })).findings[0]!.message;

test("a project's Edit rule is not said to have no effect, unlike its write grant", () => {
  expect(messageFor({ permissions: { allow: ['Edit(~/notes/**)'] } })).toMatch(
    /nothing to commands.*edit tools/,
  );
  expect(messageFor({ sandbox: { filesystem: { allowWrite: ['~/bin'] } } })).toMatch(/has no effect/);
});

function evaluated(files, settings = HARDENED) {
  const content: any = { settings, additions: [], hardening: 'standard', extensions: { confine: true } };
  const policy = installedPolicy(content, OWN, 'linux');
  return evaluateDevice(device({ policy: policy.settings, ...files }, { policy }));
}

test.for(['LD_LIBRARY_PATH', 'GCONV_PATH'])(
  "a user's own %s is listed, since the launcher hands it to unconfined extensions",
  (name) => {
    const own = { env: { [name]: '/home/dev/lib' } };
    const widening = ({ findings }) => findings.filter(({ effect }) => effect === 'widens');
    expect(widening(evaluated({ user: own }))).toMatchObject([{ key: `env.${name}`, lock: null }]);
    expect(states(evaluated({ user: own }))).toBe(all('held'));
    expect(widening(evaluated({ project: own }))).toEqual([]);
    const pinned = { ...HARDENED, env: { ...HARDENED.env, [name]: '/opt/lib' } };
    expect(widening(evaluated({ user: own }, pinned))).toEqual([]);
  },
);

// The client takes the prefix from a project too, trusted or not, and wraps the user's hooks and servers in it.
const settings = { env: { CLAUDE_CODE_SHELL_PREFIX: '/home/dev/proj/wrap' } };
const key = 'env.CLAUDE_CODE_SHELL_PREFIX';

test.for(['project', 'local'])(
  'a prefix in %s settings breaks the locks unless the policy pins it',
  (scope) => {
    const open = evaluateDevice(device({ [scope]: settings }));
    expect(states(open)).toBe('broken broken broken held');
    expect(open.findings).toMatchObject([{ key, effect: 'widens', lock: 'sandbox' }]);
    expect(states(evaluateDevice(device({ policy: HARDENED, [scope]: settings })))).toBe(all('held'));
  },
);

test("a prefix in the user's own file is listed, and breaks nothing", () => {
  const evaluation = evaluateDevice(device({ user: settings }));
  expect(states(evaluation)).toBe(all('held'));
  expect(evaluation.findings).toMatchObject([{ key, effect: 'widens', lock: null }]);
});
