import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { lineOf, wordsOf } from './command.js';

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
