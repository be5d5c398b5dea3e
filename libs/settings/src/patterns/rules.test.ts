import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { coversCommand, lineOf, matchesCommand, wordsOf } from './command.js';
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

const shellWords = (line: string) =>
  execFileSync('sh', ['-c', `printf '%s\\0' ${line}`], { encoding: 'utf8' })
    .split('\0')
    .slice(0, -1);

it.each([
  `npx -y a@1.0`,
  `a "b c" 'd "e' f\\ g ''`,
  `a --x=é'\n'\tb`,
  lineOf(['a', "it's", '$HOME', '', '*', 'A=1']),
])('reads %j as a shell does', (line) => {
  expect(wordsOf(line)).toEqual(shellWords(line));
  expect(shellWords(lineOf(wordsOf(line)!))).toEqual(shellWords(line));
});

it.each([
  '',
  'a; b',
  'a\nb',
  'a | b',
  'a $B',
  'a "$(b)"',
  'a `b`',
  'a > b',
  'a *',
  '~/a',
  'A=1 a',
  "a 'b",
  'a # b',
])('finds no plain command in %j', (line) => expect(wordsOf(line)).toBeNull());
