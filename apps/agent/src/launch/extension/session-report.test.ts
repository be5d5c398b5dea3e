import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { addSession, parseSessions, SESSIONS_FILE } from '../../state/client-sessions.js';
import { flagsIn } from './session-report.js';
import { copyOfSettings } from './settings-copy.js';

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
const FLAGS = { settings: '{"a": "b c"}', folders: ['a', 'b c'].map(place), serverFiles: [place('m.json')] };

it.each<[string[], object | undefined]>([
  [['-p', 'a'], undefined],
  [['--', '--add-dir', 'a'], undefined],
  [['--settings'], undefined],
  [ARGS, FLAGS],
  [['--add-dir=a', 'b c'], { ...NONE, folders: [place('a')] }],
  [['--settings', 'x', '--settings=s.json', 'a prompt'], { ...NONE, settings: place('s.json') }],
])('keeps only the flags of command line %#', (args, flags) => {
  expect(flagsIn(args, place)).toEqual(flags);
});

it('joins the arguments that ps split', () => {
  expect(flagsIn(ARGS.join(' ').split(' '), place, true)).toEqual(FLAGS);
});

const POLICY = { settings: {}, extensions: { confine: true, unconfined: [['guard', '--strict']] } };
const copyOf = (settings: object) => copyOfSettings(Buffer.from(JSON.stringify(settings)), POLICY);
const onStop = (...hooks: object[]) => ({ Stop: [{ hooks }] });

it('copies of settings what the scan judges, and no secret', () => {
  const named = { type: 'command', command: 'guard', args: ['--strict'] };
  const sandbox = { excludedCommands: ['docker build'] };
  const copy = copyOf({
    sandbox,
    env: { TOKEN: 'secret', BASH_ENV: '/a', HTTP_PROXY: 'http://u:secret@p.test' },
    apiKeyHelper: 'echo secret',
    statusLine: { type: 'command', command: 'TOKEN=secret status' },
    pluginConfigs: { a: { options: { token: 'secret' } } },
    hooks: onStop(
      named,
      { type: 'command', command: 'notify', args: ['secret'] },
      { type: 'http', url: 'https://u:secret@h.test/secret?secret', headers: { Key: 'secret' } },
    ),
  });
  expect(JSON.parse(copy!)).toEqual({
    sandbox,
    env: { TOKEN: 'withheld', BASH_ENV: '/a', HTTP_PROXY: 'http://p.test' },
    apiKeyHelper: 'echo',
    statusLine: { type: 'command', command: 'status' },
    pluginConfigs: { a: { options: { token: 'withheld' } } },
    hooks: onStop(
      named,
      { type: 'command', command: 'notify', args: [] },
      { type: 'http', url: 'https://h.test', headers: { Key: 'withheld' } },
    ),
  });
  expect(copyOf({ a: 'x'.repeat(70_000) })).toBeNull();
});

it('keeps a running session and an earlier place through a loop of starts', () => {
  const [at, settings] = [new Date().toISOString(), JSON.stringify({ a: 'x'.repeat(30_000) })];
  const running = { at, project: '/running', flags: { ...NONE, pid: process.pid, settings: '{}' } };
  const earlier = { at, project: '/earlier', configuration: '/moved' };
  for (const session of [running, earlier]) addSession(folder, session);
  for (let count = 0; count < 40; count++)
    addSession(folder, { at, project: '/loop', flags: { ...NONE, pid: 2 ** 30, settings } });
  const kept = parseSessions(readFileSync(place(SESSIONS_FILE), 'utf8'));
  expect(kept).toEqual(expect.arrayContaining([running, earlier]));
  expect(kept.length).toBeLessThan(25);
});
