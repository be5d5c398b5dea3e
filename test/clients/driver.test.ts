// The driver itself: it must not mistake its own failures for the client's decisions.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { driveClient } from '@lockstep/proof';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { scratch } from '../support/programs.js';
import { CLIENT } from './client.js';
import { outcomes } from './outcomes.js';

let temporary, programs;
beforeEach(() => {
  [temporary, programs] = [scratch(), scratch()];
  vi.stubEnv('TMPDIR', temporary.path);
});
afterEach(() => {
  vi.unstubAllEnvs();
  const left = readdirSync(temporary.path);
  temporary.remove();
  programs.remove();
  if (left.length > 0) throw new Error(`The driver left ${left.join(', ')} behind.`);
});

function brokenClient(script) {
  const path = join(programs.path, 'claude');
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}
const READ = [{ kind: 'read', target: '/srv/f' }] as const;

test('the client runs as an ordinary user, with none of the caller’s environment and no network', async () => {
  vi.stubEnv('CALLERS_SECRET', 'planted');
  const command = 'id -un; ls /home; tail -n +3 /proc/net/dev | cut -d: -f1; echo "$CALLERS_SECRET$GIVEN"';
  const { replies } = await driveClient(
    CLIENT,
    { env: { GIVEN: "it's $given!" }, calls: [{ tool: 'Bash', input: { command } }] },
    [],
  );
  expect(replies[0].text.split(/\n\s*/)).toEqual(['dev', 'dev', 'lo', "it's $given!"]);
});

test('every kind of probe tells both outcomes apart, even where only the policy may allow tools', async () => {
  const managed = {
    allowManagedPermissionRulesOnly: true,
    permissions: { deny: ['Read(//srv/closed/**)'] },
    sandbox: {
      enabled: true,
      excludedCommands: ['docker *'],
      network: { allowedDomains: ['a.example.com'] },
    },
  };
  const expected = {
    'connect a.example.com:443': 'allowed',
    'connect b.example.com:443': 'blocked',
    "read ~/it's a $(name)!": 'allowed',
    'read /srv/closed/f': 'blocked',
    'read-tool /srv/open/f': 'allowed',
    'read-tool /srv/closed/f': 'blocked',
    'write f': 'allowed',
    'write /srv/open/g': 'blocked',
    'command docker ps': 'unsandboxed',
    'command docker ps && make': 'sandboxed',
  };
  expect(await outcomes({ managed }, expected)).toEqual(expected);
});

test('a probe that the client would not run is an error, not a block', async () => {
  const run = driveClient(CLIENT, { managed: { permissions: { deny: ['Bash(/opt/*)'] } } }, READ);
  await expect(run).rejects.toMatchObject({ code: 'probe-not-run' });
});

test('a probe that fails without the client is an error, not a block', async () => {
  const run = driveClient(CLIENT, { files: [{ path: '/srv', folder: true, mode: 0 }] }, READ);
  await expect(run).rejects.toThrow('fails even without the client');
});

test('a client that never starts has refused nothing', async () => {
  const run = driveClient(brokenClient('echo log in first >&2; exit 1'), { managed: {} }, READ);
  await expect(run).rejects.toMatchObject({
    code: 'client-failed',
    message: expect.stringContaining('log in first'),
  });
});

test('a client that hangs is stopped, with its children', async () => {
  const run = driveClient(brokenClient('sleep 600 & sleep 600'), {}, READ, { timeoutMs: 300 });
  await expect(run).rejects.toMatchObject({ code: 'timed-out' });
});

test('a link in the fixture is never followed on the host', async () => {
  const files = [
    { path: '/srv/link', linkTo: programs.path },
    { path: '/srv/link/inner', linkTo: 'anywhere' },
  ];
  await expect(driveClient(CLIENT, { files }, [])).rejects.toThrow('/srv/link is a link');
  expect(readdirSync(programs.path)).toEqual([]);
});

test.for([
  ['connect', 'example.com', 'neither HOST:PORT nor unix:PATH'],
  ['connect', 'example.com:70000', 'neither HOST:PORT nor unix:PATH'],
  ['read', '/usr/share/f', "/usr is the host's"],
  ['command', 'bash build.sh', 'the sandbox needs bash'],
])('%s %s is refused with the cause', async ([kind, target, cause]) => {
  await expect(driveClient(CLIENT, {}, [{ kind, target }])).rejects.toThrow(cause);
});
