import { expect, it } from 'vitest';
import { predict } from './observations.fixture.js';

const DENY = { filesystem: { denyRead: ['/srv'] } };
const read = (files) => predict({ files, probes: [{ kind: 'read', target: '/srv/a' }] })[0];

it.each([
  [{ enabled: true }, { sandbox: DENY, model: 7 }, 'refused-to-start'],
  [{}, { sandbox: { enabled: true }, model: 7 }, 'refused-to-start'],
  [{ enabled: false }, { sandbox: { enabled: 7 } }, 'refused-to-start'],
  [{ enabled: true }, { sandbox: { enabled: null } }, 'refused-to-start'],
  [{ enabled: true }, { sandbox: { enabled: false, ...DENY }, model: 7 }, 'allowed'],
  [{ enabled: false }, { sandbox: DENY, model: 7 }, 'allowed'],
  [{}, { sandbox: { filesystem: { denyRead: 7 } } }, 'allowed'],
  [{ enabled: true, enabledPlatforms: [] }, { sandbox: DENY, model: 7 }, 'allowed'],
  [{ enabled: true, enabledPlatforms: [] }, '{"sandbox":{', 'allowed'],
])(
  'a faulty --settings file stops the client only if a sandbox is wanted: %j, %j',
  (sandbox, flag, outcome) => {
    expect(read({ managed: { sandbox }, flag })).toBe(outcome);
  },
);

it('a wrong type outside sandbox costs a user file its denies and its switch', () => {
  const user = { sandbox: { enabled: true, ...DENY } };
  expect(read({ user })).toBe('blocked');
  expect(read({ user: { ...user, verbose: 'yes' } })).toBe('allowed');
  expect(read({ managed: { sandbox: { enabled: true } }, user: { ...user, verbose: 'yes' } })).toBe(
    'allowed',
  );
});

it('the credential scrub leaves in doubt a write that no rule denies', () => {
  const write = (env, denyWrite: string[] = [], target = '~/notes/a') =>
    predict({
      files: { user: { env, sandbox: { enabled: true, filesystem: { denyWrite } } } },
      probes: [{ kind: 'write', target }],
    })[0];
  const scrub = { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: '1' };
  expect([write({}), write(scrub), write(scrub, ['~/notes'])]).toEqual(['blocked', 'unknown', 'blocked']);
  expect(write(scrub, [], '~/.bashrc')).toBe('blocked');
});
