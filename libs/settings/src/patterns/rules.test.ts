import { expect, it } from 'vitest';
import { coversCommand, matchesCommand } from './command.js';
import { readRuleFor, sandboxRuleOf } from './permission-rule.js';

it.each([
  ['git', 'git', true],
  ['git', 'git push', false],
  ['git *', 'git', true],
  ['git:*', 'git push', true],
  ['git *', 'gitk', false],
  ['git * main', 'git push origin main', true],
])('matches the exclusion %j against %j', (pattern, command, expected) => {
  expect(matchesCommand(pattern, command)).toBe(expected);
});

it('covers a narrower exclusion and no wider one', () => {
  expect([coversCommand('git *', 'git push:*'), coversCommand('git push *', 'git *')]).toEqual([true, false]);
});

it('finds what a permission rule means to the sandbox', () => {
  expect(sandboxRuleOf('WebFetch(domain:a.test)')).toEqual({ kind: 'domain', domain: 'a.test' });
  expect(sandboxRuleOf('Edit(~/a/**)')).toEqual({ kind: 'write', path: '~/a/**' });
  expect(sandboxRuleOf(readRuleFor('/srv/a (b)'))).toEqual({ kind: 'read', path: '//srv/a (b)' });
  expect(['Read', 'Read(', 'Bash(ls)', 'Write(/a)'].map(sandboxRuleOf)).toEqual([null, null, null, null]);
});
