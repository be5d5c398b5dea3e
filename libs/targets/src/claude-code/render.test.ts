import { claudeCodeSettings } from '@lockstep/settings';
import { expect, it } from 'vitest';
import { renderClaudeCode } from './render.js';

const addition = (op, key, value) => ({
  op,
  path: key.split('.'),
  value,
  rule: 'r',
  cause: { key: 'k', value: true },
});

it('applies additions to a copy, and lets an authored value win', () => {
  const settings = { permissions: { deny: ['a'] }, sandbox: { enabled: false } };
  const before = structuredClone(settings);
  const additions = [
    addition('append', 'permissions.deny', 'b'),
    addition('append', 'sandbox.filesystem.denyRead', '/c'),
    addition('set', 'env.BASH_ENV', ''),
    addition('set', 'sandbox.enabled', true),
  ];
  expect(claudeCodeSettings({ settings, additions })).toEqual({
    env: { BASH_ENV: '' },
    permissions: { deny: ['a', 'b'] },
    sandbox: { enabled: false, filesystem: { denyRead: ['/c'] } },
  });
  expect(settings).toEqual(before);
});

it('renders the same bytes whatever the order of the keys', () => {
  const text = '{\n  "a": {\n    "x": 1,\n    "y": 2\n  },\n  "b": true\n}\n';
  expect(renderClaudeCode({ settings: { b: true, a: { y: 2, x: 1 } }, additions: [] })).toBe(text);
  expect(renderClaudeCode({ settings: { a: { x: 1, y: 2 }, b: true }, additions: [] })).toBe(text);
});

it('keeps __proto__ an ordinary key', () => {
  const text = renderClaudeCode({ settings: {}, additions: [addition('set', '__proto__.polluted', true)] });
  expect(text).toContain('"__proto__"');
  expect({}).not.toHaveProperty('polluted');
});
