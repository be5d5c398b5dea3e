import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { editText, type Edit } from './edit-text.js';
import { readPolicyText, valueAt } from './read-text.js';

const HOSTS = ['settings', 'sandbox', 'network', 'allowedDomains'];
const baseline = readFileSync('policies/baseline.yaml', 'utf8');
const edited = (text: string, edit: Edit, file = 'a.yaml') => editText({ file, text }, edit);

test('an edit changes its own line and no other', () => {
  expect(edited(baseline, { path: HOSTS, append: '*.example.org' })).toBe(
    baseline.replace('- packages.example.com\n', "$&        - '*.example.org'\n"),
  );
  expect(edited(baseline, { path: HOSTS, removeAt: 0 })).toBe(
    baseline.replace('        - git.example.com\n', ''),
  );
  expect(edited(baseline, { path: ['settings', 'sandbox', 'enabled'], set: false })).toBe(
    baseline.replace('enabled: true', 'enabled: false'),
  );
});

test('comments outlast the entry below them and the value beside them', () => {
  const text = 'a: true # why\nlist:\n  - one\n  # the rest\n  - two\n  - three\n';
  expect(edited(text, { path: ['list'], removeAt: 1 })).toBe(text.replace('  - two\n', ''));
  expect(edited(text, { path: ['a'], set: false })).toBe(text.replace('true', 'false'));
});

test.each(['yaml', 'json'])('whatever is typed stays one text value in %s', (type) => {
  const file = `a.${type}`;
  for (const entry of ['*', '~', 'true', '1.10', 'a: b', '# c', '[x], y', '"\'', '&a', '- x']) {
    for (const start of [
      '{ "settings": {} }',
      '{ "settings": { "sandbox": { "network": { "allowedDomains": [] } } } }',
    ]) {
      const text = edited(
        type === 'yaml' ? start.replaceAll('"', '') : start,
        { path: HOSTS, append: entry },
        file,
      )!;
      expect(valueAt(readPolicyText({ file, text }), HOSTS)).toEqual([entry]);
    }
  }
});

test('an empty key is filled, a new key goes above the settings, and JSON keeps its comments', () => {
  expect(edited('settings:\n', { path: ['settings', 'a'], set: true })).toBe('settings:\n  a: true\n');
  expect(edited('name: a\nsettings: {}\n', { path: ['priority'], set: 1 })).toBe(
    'name: a\npriority: 1\nsettings: {}\n',
  );
  expect(edited('{\n  // why\n  "a": true\n}', { path: ['a'], set: false }, 'a.jsonc')).toBe(
    '{\n  // why\n  "a": false\n}',
  );
});

test.each([
  ['a.yaml', 'list:\n  - { hosts: [a] }\n  - name: two\n'],
  ['a.json', '{ "list": [{ "hosts": ["a"] }, { "name": "two" }] }'],
])('an edit reaches into one item of a list in %s', (file, text) => {
  const after = edited(text, { path: ['list', 1, 'hosts'], append: 'b' }, file)!;
  expect(readPolicyText({ file, text: after })).toEqual({
    list: [{ hosts: ['a'] }, { name: 'two', hosts: ['b'] }],
  });
});

test('what the form cannot edit safely is refused', () => {
  for (const text of ['a: [', 'a: text', 'b: &b [x]\na: *b', 'b: &b { a: [x] }\n<<: *b'])
    expect(edited(text, { path: ['a'], append: 'y' })).toBeNull();
});
