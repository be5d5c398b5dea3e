import { expect, test } from 'vitest';
import { table } from './table.js';
import { count, jsonText, plain, plainLines } from './text.js';

const HOSTILE = 'a\u001b[2J\u009b\u202e\rb';

test('control and direction characters are spelt out', () => {
  expect(plain(HOSTILE)).toBe('a\\u001b[2J\\u009b\\u202e\\u000db');
  expect(plain('bücher 日本')).toBe('bücher 日本');
  expect(plainLines('a\r\n\tb\u0007')).toBe('a\n\tb\\u0007');
});

test('JSON keeps its value and shows no raw control character', () => {
  expect(JSON.parse(jsonText(HOSTILE))).toBe(HOSTILE);
  expect(jsonText(HOSTILE)).toMatch(/^[ -~]+$/);
});

test('columns line up with wide characters, and a cell stays on its line', () => {
  expect(
    table(null, [
      ['日本', 1],
      ['a\nb', 2],
    ]),
  ).toBe('日本      1\na\\u000ab  2');
});

test.each([0, 1, 999, 1000, 12_345, 1_234_567, -1000, 1234.5])('%d is written as in English', (amount) => {
  expect(count(amount, 'x', 'x')).toBe(`${amount.toLocaleString('en-US')} x`);
});
