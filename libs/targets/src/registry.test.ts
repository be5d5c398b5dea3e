// What every registered target must do with a plain policy.
import { TARGET_NAMES } from '@lockstep/model';
import { expect, test } from 'vitest';
import { explainOnSample, SANDBOX_TARGETS, TARGETS } from './registry.js';

function policy(allowedDomains = ['a.test'], targets: string[] | undefined = TARGET_NAMES): any {
  const network = { allowManagedDomainsOnly: true, allowedDomains };
  const sandbox = { enabled: true, network, filesystem: { denyRead: ['~/secret'] } };
  return { name: 'p', hardening: 'none', settings: { sandbox }, additions: [], targets };
}
const linux = { platform: 'linux' } as const;

test.each(Object.entries({ ...TARGETS, ...SANDBOX_TARGETS }))(
  '%s renders and explains the same rules',
  (_, target) => {
    expect(target.render(policy())).toMatch(/a\.test[^]*secret|secret[^]*a\.test/);
    const evaluator = target.evaluate(policy(), linux);
    const probes = [
      ['connect', 'a.test:443'],
      ['connect', 'b.test:443'],
      ['read', '~/open'],
      ['read', '~/secret/key'],
      ['command', 'ls'],
    ] as const;
    expect(probes.map(([kind, target]) => evaluator.explain({ kind, target }).outcome)).toEqual([
      'allowed',
      'blocked',
      'allowed',
      'blocked',
      'sandboxed',
    ]);
  },
);

test.each(Object.entries(TARGETS))(
  '%s holds a lock only when asked and able, and sees a new host',
  (_, target) => {
    const failing = { state: 'failing', reason: 'no user namespaces', fix: '' } as const;
    expect(target.evaluate(policy(), linux).locks()).toMatchObject({
      domains: { state: 'held' },
      failIfUnavailable: { state: 'off' },
    });
    expect(target.evaluate(policy(), { ...linux, sandbox: failing }).locks().domains.state).toBe(
      'unavailable',
    );
    expect(target.diff(policy(), policy())).toEqual([]);
    expect(target.diff(policy(), policy(['a.test', 'b.test']))).toMatchObject([
      { direction: 'widens', entry: 'b.test' },
    ]);
  },
);

test('a question is put to the targets that the policy binds, and to no other', () => {
  const ask = (targets: string[]) =>
    explainOnSample(policy(['a.test:443'], targets), linux, { kind: 'connect', target: 'a.test:443' });
  expect(ask(['claude-code', 'codex'])).toMatchObject({
    outcome: 'allowed',
    runtimes: { codex: { outcome: 'blocked' } },
  });
  expect(ask(['claude-code'])).not.toHaveProperty('runtimes');
});
