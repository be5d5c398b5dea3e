import { compilePolicies, HostRules } from '@lockstep/policy';
import { expect, test } from 'vitest';
import { fateOf } from './fate.js';

function rules(learn: boolean): HostRules {
  const text = JSON.stringify({ name: 'p', learn, settings: { sandbox: { enabled: true } } });
  return new HostRules(compilePolicies([{ file: 'p.json', text }], []).policies[0].content);
}

test.each([
  ['linux', true, 'learning', 'blocked'],
  ['macos', true, 'stillBlocked', 'stillBlocked'],
  ['macos', false, 'learning', 'blocked'],
] as const)(
  'on %s, a command (refused: %s) is %s if learning starts, and %s if it ends',
  (platform, wasBlocked, ...fates) => {
    const request = { kind: 'connect', host: 'vendor.test', port: 443 } as const;
    const excepted = { before: [], after: [] };
    expect(
      [true, false].map((learn) =>
        fateOf(request, wasBlocked, { platform, before: rules(!learn), after: rules(learn), excepted }),
      ),
    ).toEqual(fates);
  },
);
