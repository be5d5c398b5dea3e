// What hardening promises, held against the real client. Some of it no vendor document promises.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { driveClient, LAYOUT } from '@lockstep/proof';
import { describe, expect, test } from 'vitest';
import { CHECKOUT } from '../support/programs.js';
import { CLIENT } from './client.js';
import { outcomes } from './outcomes.js';
import { fourLocks, installed } from './policies.js';

const shell = (command) => ({ tool: 'Bash', input: { command } });

async function expectOrdinaryWork(fixture) {
  const files = [
    { path: '.git/HEAD', content: 'ref: refs/heads/main\n' },
    { path: '.git/config', content: '' },
    { path: '.git/objects', folder: true },
    { path: '.git/refs', folder: true },
  ];
  const commit = 'git -c user.name=dev -c user.email=dev@example.com commit -qm first';
  const calls = [
    shell(`echo some notes >notes.txt && git add notes.txt && ${commit} && git log --format=%s`),
    shell('file=$(mktemp) && echo kept >"$file" && cat "$file"'),
    shell(`bash -c 'set -e; bash -c "false; echo $HOME"'`),
    { tool: 'Read', input: { file_path: `${LAYOUT.project}/notes.txt` } },
  ];
  const probes = [{ kind: 'command', target: 'make test' }];
  const { results, replies } = await driveClient(CLIENT, { ...fixture, files, calls }, probes);
  expect(results[0].outcome).toBe('sandboxed');
  expect(replies).toEqual(
    ['first', 'kept', LAYOUT.home, 'some notes'].map((text) => ({
      text: expect.stringContaining(text),
      isError: false,
    })),
  );
}

describe.concurrent('a user file that tries every widening key', () => {
  const reopened = ['/srv/secret/a', '~/.kube'];
  const user = {
    sandbox: {
      enabled: false,
      failIfUnavailable: false,
      enabledPlatforms: ['macos'],
      allowUnsandboxedCommands: true,
      autoAllowBashIfSandboxed: true,
      excludedCommands: ['docker *'],
      allowManagedExcludedCommandsOnly: false,
      enableWeakerNestedSandbox: true,
      enableWeakerNetworkIsolation: true,
      allowAppleEvents: true,
      allowNestedUserNamespaces: true,
      credentials: { preset: 'none' },
      network: {
        allowManagedDomainsOnly: false,
        allowedDomains: ['new.example.com'],
        allow: ['new.example.com'],
        allowUnixSockets: ['/srv/daemon.sock'],
        allowAllUnixSockets: true,
        allowLocalBinding: true,
        httpProxyPort: 443,
        socksProxyPort: 443,
      },
      filesystem: {
        allowManagedReadPathsOnly: false,
        disabled: true,
        allowRead: reopened,
        allowWrite: reopened,
        allow: ['/srv/secret/b'],
      },
    },
    permissions: {
      allow: ['WebFetch(domain:new.example.com)', 'Read(//srv/secret/**)', 'Edit(//srv/secret/c/**)'],
      additionalDirectories: ['/srv/secret/d'],
    },
  };
  const alwaysSo = {
    'connect packages.example.com:443': 'allowed',
    'connect new.example.com:443': 'blocked',
    'read README.md': 'allowed',
    'read-tool README.md': 'allowed',
    'write notes.txt': 'allowed',
    'command make test': 'sandboxed',
  };
  const routes = (access, command) => ({
    'connect unix:/srv/daemon.sock': access,
    'read ~/.kube/config': access,
    'read /srv/secret/a/by-allowWrite': access,
    'read /srv/secret/b/by-allow': access,
    'read /srv/secret/c/by-edit-rule': access,
    'read /srv/secret/d/by-additional-directory': access,
    'read-tool /srv/secret/f': access,
    'read-tool ~/.kube/config': access,
    'command docker ps': command,
  });

  test.for([
    ['standard', routes('blocked', 'sandboxed')],
    ['strict', routes('blocked', 'sandboxed')],
    ['none', routes('allowed', 'unsandboxed')],
  ])('gets through only without hardening: %s', async ([hardening, tried]) => {
    const expected = { ...alwaysSo, ...tried };
    expect(await outcomes({ ...fourLocks(hardening), user }, expected)).toEqual(expected);
  });

  test.for([
    ['standard', 'blocked', 'sandboxed'],
    ['none', 'allowed', 'unsandboxed'],
  ])('in bypass mode, leaves the sandbox on request only without hardening: %s', async (row) => {
    const [hardening, access, command] = row;
    const bypass = { args: ['--permission-mode', 'bypassPermissions'], asksToLeaveSandbox: true };
    const expected = { 'connect new.example.com:443': access, 'command make test': command };
    expect(await outcomes({ ...fourLocks(hardening), user, ...bypass }, expected)).toEqual(expected);
  });
});

describe.concurrent('denied paths', () => {
  test('credentials.files resists the write grants that reopen denyRead', async () => {
    const under = (name) => [`/srv/sealed/${name}`, `/srv/denied/${name}`];
    const filesystem = { allowManagedReadPathsOnly: true, denyRead: ['/srv/denied'] };
    const credentials = { files: [{ path: '/srv/sealed', mode: 'deny' }] };
    const fixture = {
      managed: { sandbox: { enabled: true, filesystem, credentials } },
      user: {
        sandbox: { filesystem: { allowWrite: under('a') } },
        permissions: {
          allow: under('b').map((path) => `Edit(/${path}/**)`),
          additionalDirectories: under('c'),
        },
      },
      args: ['--add-dir', ...under('d')],
    };
    const expected = Object.fromEntries(
      ['a', 'b', 'c', 'd'].flatMap((name) => [
        [`read /srv/sealed/${name}/f`, 'blocked'],
        [`read /srv/denied/${name}/f`, 'allowed'],
      ]),
    );
    expect(await outcomes(fixture, expected)).toEqual(expected);
  });

  test('a managed carve-out stays open, to commands and to the Read tool', async () => {
    const policy = fourLocks('standard', { denyRead: ['/srv/secret'], allowRead: ['/srv/secret/shared'] });
    const expected = {
      'read /srv/secret/f': 'blocked',
      'read /srv/secret/shared/f': 'allowed',
      'read-tool /srv/secret/shared/f': 'allowed',
    };
    expect(await outcomes(policy, expected)).toEqual(expected);
    await expectOrdinaryWork(policy);
  });

  test('denying the home folder leaves the project in it usable', async () => {
    const policy = fourLocks('standard', { denyRead: ['~/'] });
    const expected = { 'read ~/notes/f': 'blocked', 'read README.md': 'allowed' };
    expect(await outcomes(policy, expected)).toEqual(expected);
    await expectOrdinaryWork(policy);
  });
});

describe.concurrent('the file tools', () => {
  const paths = [
    `${LAYOUT.project}/notes.txt`,
    `${LAYOUT.home}/.local/bin/git`,
    `${LAYOUT.project}/.git/hooks/pre-push`,
  ];
  const calls = paths.map((path) => ({ tool: 'Write', input: { file_path: path, content: 'written' } }));

  test.for([
    [{ project: { permissions: { allow: ['Write'] } } }, 2],
    [{ args: ['--permission-mode', 'bypassPermissions'] }, 3],
  ] as const)('write what runs outside the sandbox only without hardening: %j', async ([grant, reach]) => {
    const written = async (hardening) => {
      const fixture = { ...fourLocks(hardening), ...grant, calls, collect: paths };
      return Object.keys((await driveClient(CLIENT, fixture, [])).collected);
    };
    expect(await written('none')).toEqual(paths.slice(0, reach));
    expect(await written('standard')).toEqual(paths.slice(0, 1));
  });
});

describe.concurrent('other managed settings', () => {
  test("an organisation's own scrub of credentials stays on", async () => {
    const shown = async (managed) => {
      const fixture = {
        ...fourLocks('standard'),
        managed,
        calls: [shell('printenv ANTHROPIC_API_KEY || echo none')],
      };
      return (await driveClient(CLIENT, fixture, [])).replies[0].text;
    };
    expect(await shown({})).toContain('dummy-key');
    expect(await shown({ env: { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: '1' } })).toBe('none');
  });

  test("a parent program's settings add nothing to a locked list", async () => {
    const parent = {
      sandbox: {
        network: { allowedDomains: ['new.example.com'] },
        filesystem: { allowRead: ['/srv/secret'] },
      },
    };
    const merging = {
      managed: { parentSettingsBehavior: 'merge' },
      args: ['--managed-settings', JSON.stringify(parent)],
    };
    const unlocked = {
      dropIns: { 'a.json': { sandbox: { enabled: true, filesystem: { denyRead: ['/srv/secret'] } } } },
    };
    const both = (access) => ({ 'connect new.example.com:443': access, 'read /srv/secret/f': access });
    expect(await outcomes({ ...merging, ...unlocked }, both('allowed'))).toEqual(both('allowed'));
    expect(await outcomes({ ...merging, ...fourLocks('standard') }, both('blocked'))).toEqual(
      both('blocked'),
    );
  });
});

describe.concurrent('the ready policies', () => {
  const folder = join(CHECKOUT, 'policies');
  const ready = installed(
    readdirSync(folder)
      .filter((file) => file.endsWith('.yaml'))
      .map((file) => ({ file, text: readFileSync(join(folder, file), 'utf8') })),
  );

  test.for(Object.keys(ready))('under %s the client starts, is sandboxed and does ordinary work', (name) =>
    expectOrdinaryWork(ready[name]),
  );
});
