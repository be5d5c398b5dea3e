import { deviceState } from '@lockstep/model';
import { deviceEvaluator, renderClaudeCode, resolveManaged } from '@lockstep/targets';
import { expect, test } from 'vitest';
import { layoutOf } from '../../../host/layout.js';
import { reachingWsl } from '../target.js';
import { distributionsOf } from './distributions.js';

const file = layoutOf('windows').managedFile;
const sandbox = { enabled: true, enabledPlatforms: ['linux', 'wsl'] };
const profile = (name, wsl, sid = 'S-1-5-21-1-1001') => ({
  sid,
  home: `C:\\Users\\${name}`,
  loaded: wsl !== null,
  settings: '',
  wsl,
});
const ubuntu = [profile('dev', [{ name: 'Ubuntu', flags: 15 }])];

function installed(settings, platform: any = 'windows'): any[] {
  const text = renderClaudeCode(reachingWsl({ settings, additions: [] }, platform));
  return [
    { scope: 'managed', kind: 'drop-in', file, windows: true, state: 'read', settings: JSON.parse(text) },
  ];
}

test.each([
  ['on Windows', { sandbox }, 'windows', true],
  [
    'on Windows, with the key written as false',
    { sandbox, wslInheritsWindowsSettings: false },
    'windows',
    false,
  ],
  ['elsewhere', { sandbox }, 'linux', false],
])(
  'whether the file installed %s reaches WSL, a distribution is unknown',
  (_, settings, platform, reaches) => {
    const managed = installed(settings, platform);
    expect(resolveManaged(managed, 'wsl').values.has('sandbox.enabled')).toBe(reaches);
    const reason = expect.stringMatching(reaches ? /is set to reach it/ : /No Windows policy reaches it/);
    expect(distributionsOf(ubuntu, managed)).toEqual([
      { name: 'Ubuntu', user: 'dev', state: 'unknown', reason },
    ]);
  },
);

test.each([
  [sandbox, 'exempt'],
  [{ enabled: true }, 'non-compliant'],
  [{ enabled: true, enabledPlatforms: ['wsl', 'windows'], failIfUnavailable: true }, 'non-compliant'],
  [{}, 'unknown'],
])('a Windows device under %j is %s, never compliant', (asked, verdict) => {
  const settings = { sandbox: asked };
  const managed = installed(settings).map((source) => ({ ...source, windows: undefined }));
  const rest = { strays: [], gaps: [], writable: [], clients: [], sandbox: { state: 'available' as const } };
  const { locks } = deviceEvaluator({ platform: 'windows', policy: { settings, file }, managed, ...rest })();
  expect(deviceState({ report: { locks } }, 0).verdict).toBe(verdict);
});

test('a person who is signed out is not taken to have none, and a service is', () => {
  const profiles = [
    profile('away', null, 'S-1-12-1-7'),
    profile('LocalService', null, 'S-1-5-19'),
    profile('dev', []),
  ];
  expect(distributionsOf(profiles, [])).toMatchObject([
    { name: null, user: 'away', reason: expect.stringContaining('signed out') },
  ]);
});

test('what accounts register is bounded, and what is left out is said', () => {
  const many = Array.from({ length: 21 }, () => ({ name: 'a\0\u001b', flags: 7 }));
  const one = distributionsOf([profile('dev', many)], []);
  expect(one[0]).toMatchObject({ name: 'a\uFFFD\uFFFD', reason: expect.stringContaining('WSL1') });
  expect(one.at(-1)).toMatchObject({ name: null, reason: expect.stringMatching(/over 20\. Enrol/) });
  const all = distributionsOf(
    Array.from({ length: 10 }, () => profile('dev', many)),
    [],
  );
  expect([all.length, all.at(-1)!.reason]).toEqual([
    101,
    expect.stringMatching(/^110 more entries did not fit\. Enrol/),
  ]);
});
