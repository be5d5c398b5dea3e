import { spawnSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lineOf } from '@lockstep/settings';
import { expect, onTestFinished, test } from 'vitest';
import { signsIn, type Sign } from '../../../host/block-signs.js';
import { runAndExplain } from './after-failure.js';

/** Runs a line as the client does, with one file for its output. The stand-in for the agent says that it started. */
function run(line: string): { code: number | null; output: string } {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = openSync(join(folder, 'output'), 'a');
  const script = runAndExplain(['/bin/sh', '-c', 'echo "agent at $LOCKSTEP_BROKER"']);
  const words = ['sh', '/bin/sh', '-c', `export LOCKSTEP_BROKER=/tmp/b-1\n${line}`];
  const { status } = spawnSync('/bin/bash', ['-c', script, ...words], { stdio: ['ignore', file, file] });
  closeSync(file);
  return { code: status, output: readFileSync(join(folder, 'output'), 'utf8') };
}

const SIGNS: [string, Sign][] = [
  ['dial unix /var/run/docker.sock: socket: operation not permitted', { kind: 'docker' }],
  [
    'permission denied while trying to connect to the docker API at unix:///run/docker.sock',
    { kind: 'docker' },
  ],
  ["ERROR 2001 (HY000): Can't create UNIX socket (1)", { kind: 'database' }],
  ['Error connecting to agent: Operation not permitted', { kind: 'socket' }],
  ['Error: connect ECONNREFUSED 127.0.0.1:6379', { kind: 'port', port: 6379 }],
  [
    'connection to server at "localhost" (::1), port 5432 failed: Connection refused',
    { kind: 'port', port: 5432 },
  ],
  [
    'wget: Cannot read /home/a/.netrc (Permission denied).\nConnecting to localhost (localhost)|127.0.0.1|:3000... failed: Connection refused.',
    { kind: 'port', port: 3000 },
  ],
  ['dial tcp [::1]:8080: connect: connection refused', { kind: 'port', port: 8080 }],
  ["OSError: [Errno 30] Read-only file system: '/srv/a b'", { kind: 'write', path: '/srv/a b' }],
  ["Error: EROFS: read-only file system, open '/srv/a'", { kind: 'write', path: '/srv/a' }],
  ['cat: /home/a/.netrc: Permission denied', { kind: 'read', path: '/home/a/.netrc' }],
  [
    "FileNotFoundError: [Errno 2] No such file or directory: '/home/a/.kube/config'",
    { kind: 'read', path: '/home/a/.kube/config' },
  ],
  ['bash: line 1: /srv/a: Read-only file system', { kind: 'write', path: '/srv/a' }],
  ['zsh:1: read-only file system: /srv/a', { kind: 'write', path: '/srv/a' }],
  ['java.io.FileNotFoundException: /srv/a (Read-only file system)', { kind: 'write', path: '/srv/a' }],
  [
    'failed to create `/srv/a`\n\nCaused by:\n  Read-only file system (os error 30)',
    { kind: 'write', path: '/srv/a' },
  ],
];

test.for(SIGNS)('the shell and the agent both see the sign in: %s', ([said, sign]) => {
  expect(signsIn(said, '')).toEqual([sign]);
  expect(run(`printf '%s\\n' ${lineOf([said])}; exit 4`)).toEqual({
    code: 4,
    output: `${said}\nagent at /tmp/b-1\n`,
  });
});

test.for([
  ['a success', 'echo /a: Read-only file system', 0, '/a: Read-only file system\n'],
  ['another failure', 'echo kill: Operation not permitted >&2; exit 3', 3, 'kill: Operation not permitted\n'],
  ['a missing file', 'echo ./a: No such file or directory; exit 1', 1, './a: No such file or directory\n'],
  ['a signal', 'kill -KILL $$', 137, ''],
] as const)('%s starts no agent, and keeps its code and output', ([, line, code, output]) => {
  expect(run(line)).toEqual({ code, output });
});
