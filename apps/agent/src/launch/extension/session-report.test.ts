import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { flagsIn } from './session-report.js';

const folder = mkdtempSync(join(tmpdir(), 'lockstep-flags-'));
afterAll(() => rmSync(folder, { recursive: true }));
const place = (path: string) => resolve(folder, path);
for (const name of ['a', 'b c']) mkdirSync(place(name));
writeFileSync(place('m.json'), '{}');

const NONE = { folders: [], serverFiles: [] };
const ARGS = [
  '-p',
  '--add-dir',
  'a',
  'b c',
  'a prompt',
  '--mcp-config',
  'm.json',
  '{"a":1}',
  '--settings',
  '{"a": "b c"}',
];
const FLAGS = { settings: '{"a":"b c"}', folders: ['a', 'b c'].map(place), serverFiles: [place('m.json')] };

it.each<[string[], object | undefined]>([
  [['-p', 'a'], undefined],
  [['--', '--add-dir', 'a'], undefined],
  [['--settings'], undefined],
  [ARGS, FLAGS],
  [['--add-dir=a', 'b c'], { ...NONE, folders: [place('a')] }],
  [['--settings', 'x', '--settings=s.json', 'a prompt'], { ...NONE, settings: place('s.json') }],
  [['--settings', JSON.stringify({ a: 'x'.repeat(70_000) })], { ...NONE, settings: null }],
  [
    ['--settings', '{"env":{"TOKEN":"secret","BASH_ENV":"/a","HTTP_PROXY":"http://u:secret@p.test"}}'],
    { ...NONE, settings: '{"env":{"TOKEN":"withheld","BASH_ENV":"/a","HTTP_PROXY":"http://p.test"}}' },
  ],
])('keeps only the flags of command line %#', (args, flags) => {
  expect(flagsIn(args, place)).toEqual(flags);
});

it('joins the arguments that ps split', () => {
  expect(flagsIn(ARGS.join(' ').split(' '), place, true)).toEqual(FLAGS);
});
