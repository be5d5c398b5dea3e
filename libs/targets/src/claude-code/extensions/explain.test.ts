import { expect, it } from 'vitest';
import { fourLocks, OWN } from '../device/device.fixture.js';
import { PLACE } from '../explain/observations.fixture.js';
import { policySource } from '../sources/source.js';
import { installedPolicy } from './confinement.js';
import { explainExtension } from './explain.js';

function fetchUnder(hook: object) {
  const settings = { ...fourLocks(), hooks: { PreToolUse: [hook] } };
  const content: any = { settings, additions: [], hardening: 'standard', extensions: { confine: true } };
  const policy = installedPolicy(content, OWN, 'linux');
  const input = { runtime: 'claude-code', ...PLACE, sources: [policySource(policy.settings, OWN)] } as const;
  return explainExtension(input, policy, { kind: 'fetch', target: 'other.example:443' });
}

it("a wrong shape among the policy's hooks costs the launcher's hook on WebFetch", () => {
  expect(fetchUnder({ matcher: 'Edit', hooks: [{ type: 'command', command: 'true' }] }).outcome).toBe(
    'blocked',
  );
  expect(fetchUnder({ matcher: 'Edit', command: 'true' })).toMatchObject({
    outcome: 'allowed',
    reason: expect.stringContaining('wrong shape'),
  });
});
