// The compiler in a build that knows one more target than this one does.
import { expect, test, vi } from 'vitest';
import { contentOf, json, locked } from './policy.fixture.js';

vi.mock('@lockstep/model', async (importOriginal) => {
  const model = await importOriginal<any>();
  model.TARGET_NAMES.push('third');
  model.OPTIONAL_TARGETS.push('third');
  return model;
});
vi.mock('@lockstep/targets', async (importOriginal) => {
  const targets = await importOriginal<any>();
  return { ...targets, TARGETS: { ...targets.TARGETS, third: targets.TARGETS.codex } };
});

test.each([
  [
    ['codex', 'claude-code'],
    ['claude-code', 'codex'],
  ],
  [
    ['third', 'claude-code'],
    ['claude-code', 'third'],
  ],
  [
    ['third', 'codex', 'claude-code'],
    ['claude-code', 'codex', 'third'],
  ],
])('a policy that lists %j binds those targets and no other', (targets, bound) => {
  expect(contentOf(json({ targets, settings: locked() })).targets).toEqual(bound);
});
