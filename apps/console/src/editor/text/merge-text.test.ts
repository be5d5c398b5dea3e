import { readPolicyText } from '@lockstep/editing';
import { expect, test } from 'vitest';
import { canKeepBoth, mergedText, mergeRegions } from './merge-text.js';

const json = (hosts) => JSON.stringify({ priority: 1, hosts }, null, 2);
const layouts = {
  'JSON, a line each': ['p.json', json],
  'JSON on one line': ['p.json', (hosts) => JSON.stringify({ priority: 1, hosts })],
  'YAML, a line each': [
    'p.yaml',
    (hosts) => `priority: 1\nhosts:\n${hosts.map((host) => `  - ${host}\n`).join('')}`,
  ],
  'YAML on one line': ['p.yaml', (hosts) => `priority: 1\nhosts: [${hosts.join(', ')}]\n`],
} as const;

function keepingBoth(file: string, base: string, mine: string, theirs: string) {
  const regions = mergeRegions(base, mine, theirs);
  return mergedText(
    file,
    regions,
    regions.map(() => 'both' as const),
  );
}

test.each(Object.entries(layouts))('keeping both makes both changes, once each: %s', (_, [file, write]) => {
  const merged = (mine, theirs) =>
    readPolicyText({ file, text: keepingBoth(file, write(['a', 'b']), write(mine), write(theirs))! });
  expect(merged(['a', 'b', 'mine'], ['a', 'b', 'theirs'])).toEqual({
    priority: 1,
    hosts: ['a', 'b', 'theirs', 'mine'],
  });
  // What one side removed does not come back with the other's lines.
  expect(merged(['a', 'b', 'mine'], ['a'])).toEqual({ priority: 1, hosts: ['a', 'mine'] });
  expect(merged(['a'], ['a', 'b', 'theirs'])).toEqual({ priority: 1, hosts: ['a', 'theirs'] });
});

test('two values for one key cannot both be kept, while two comments can', () => {
  expect(canKeepBoth('p.yaml', mergeRegions('priority: 1', 'priority: 2', 'priority: 3'), 0)).toBe(false);
  expect(keepingBoth('p.yaml', 'a: 1', '# mine\na: 1', '# theirs\na: 1')).toBe('# theirs\n# mine\na: 1');
});

test('a merge keeps both edits, and has no result while a conflict is undecided', () => {
  expect(mergedText('p.yaml', mergeRegions('a\nb\nc', 'A\nb\nc', 'a\nb\nC'), {})).toBe('A\nb\nC');
  const regions = mergeRegions('a\nb', 'a\nmine', 'a\ntheirs');
  expect(mergedText('p.yaml', regions, {})).toBeNull();
  expect(mergedText('p.yaml', regions, { 1: 'mine' })).toBe('a\nmine');
  expect(mergedText('p.yaml', regions, { 1: 'theirs' })).toBe('a\ntheirs');
});
