// A confined extension shares the project with the client and its user.
import { existsSync, linkSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { PROJECT, type LauncherMachine } from './machine.js';
import { fileHasMachine } from './file-machine.js';

let machine: LauncherMachine;
fileHasMachine((made) => (machine = made).publish());

const outside = async (script: string) =>
  (await machine.dev.start('sh', ['-ec', script], { cwd: machine.project }).ended).stdout;

it('ten hooks and a long-lived server leave git status clean, and the settings to the client', async () => {
  await outside(
    'git init -q; echo a > a; git add a; git -c user.name=d -c user.email=d@example.com commit -qm a',
  );
  const ignored = machine.read(`${PROJECT}/.git/info/exclude`);
  const plant = 'for file in .mcp.json .claude/settings.local.json; do echo x > $file && echo planted; done';
  const server = machine.server([
    'sh',
    '-c',
    `echo up; until [ -e go ]; do sleep 0.05; done; rm go; ${plant}; echo end`,
  ]);
  await server.prints(/up/);

  const hooks = await Promise.all(Array.from({ length: 10 }, () => machine.hook('git status --short').ended));
  expect(hooks.map(({ code, stdout, stderr }) => [code, stdout, stderr])).toEqual(
    Array(10).fill([0, '', '']),
  );
  expect(await outside('git status --short; echo clean')).toBe('clean\n');

  const save = 'echo {} > .claude/new && mv .claude/new .claude/settings.local.json; echo {} > .mcp.json';
  expect(await outside(`${save}; cat .claude/settings.local.json .mcp.json; : > go`)).toBe('{}\n{}\n');
  expect((await server.ended).stdout).toBe('up\nend\n');

  await vi.waitFor(
    () => expect(readdirSync(machine.project).sort()).toEqual(['.claude', '.git', '.mcp.json', 'a']),
    20_000,
  );
  await vi.waitFor(() => expect(machine.read(`${PROJECT}/.git/info/exclude`)).toBe(ignored), 20_000);
  expect(await outside('git status --short')).toBe('?? .claude/\n?? .mcp.json\n');
});

it('leaves nothing behind when the client ends', async () => {
  machine.save('/home/dev/other/a', '');
  const cwd = `${machine.home}/other`;
  const { stdout } = await machine.hook('echo ran', { cwd, added: { CLAUDE_PROJECT_DIR: cwd } }).ended;
  expect(stdout).toBe('ran\n');
  await vi.waitFor(() => expect(readdirSync(cwd)).toEqual(['a']), 20_000);
});

it('keeps the placeholders while another client is at work in the project', async () => {
  machine.save('/home/dev/shared/a', '');
  const cwd = `${machine.home}/shared`;
  const inShared = { cwd, added: { CLAUDE_PROJECT_DIR: cwd } };
  const script = `require('child_process').execFileSync(${JSON.stringify(machine.launcher)}, ['hook', 'session-start']);
    console.log('started'); setInterval(() => {}, 1000);`;
  const other = machine.dev.start(machine.dev.node, ['-e', script], {
    cwd,
    env: { HOME: machine.home, ...inShared.added },
  });
  onTestFinished(() => void other.stop());
  await other.prints(/started/);
  await machine.hook('true', inShared).ended;

  // The placeholders of a later hook elsewhere go, so these would have gone by then.
  machine.save('/home/dev/alone/a', '');
  const alone = `${machine.home}/alone`;
  await machine.hook('sleep 1', { cwd: alone, added: { CLAUDE_PROJECT_DIR: alone } }).ended;
  await vi.waitFor(() => expect(readdirSync(alone)).toEqual(['a']), 20_000);
  expect(readdirSync(cwd)).toContain('.mcp.json');
  await other.stop();
  await vi.waitFor(() => expect(readdirSync(cwd)).toEqual(['a']), 20_000);
});

it('lets a guard keep its log, and write nothing else beside the settings', async () => {
  for (const name of ['guard.log', 'hooks/guard.sh', 'settings.json'])
    machine.save(`/home/dev/.claude/${name}`, '');
  symlinkSync('settings.json', `${machine.home}/.claude/link.log`);
  symlinkSync('made', `${machine.home}/.claude/dangling.log`);
  linkSync(`${machine.home}/.claude/settings.json`, `${machine.home}/.claude/hard.log`);
  const files = 'guard.log logs/today hooks/guard.sh settings.json link.log hard.log new';
  const line = `echo a >> ~/.claude/bash-command-log.txt; cd ~/.claude; for f in ${files}; do echo 1 >> $f && echo $f; done; exit 2`;
  expect(await machine.hook(line).ended).toMatchObject({ code: 2, stdout: 'guard.log\nlogs/today\n' });
  expect(machine.read('/home/dev/.claude/bash-command-log.txt')).toBe('a\n');
  expect(existsSync(`${machine.home}/.claude/made`)).toBe(false);
  rmSync(`${machine.home}/.claude`, { recursive: true });
});

it("runs a hook that is in the project's .claude folder, in a project that is the home itself too", async () => {
  machine.save(`${PROJECT}/.claude/hooks/check.sh`, 'echo checked');
  expect((await machine.hook('sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/check.sh').ended).stdout).toBe(
    'checked\n',
  );

  const atHome = { cwd: machine.home, added: { CLAUDE_PROJECT_DIR: machine.home } };
  const line = `${machine.attempt}; echo x > .profile && echo planted; echo x > .claude/settings.json && echo planted`;
  const { stdout } = await machine.hook(line, atHome).ended;
  expect([machine.reached(stdout), stdout.includes('planted')]).toEqual([['listed'], false]);
  await vi.waitFor(() => expect(existsSync(`${machine.home}/.profile`)).toBe(false), 20_000);
});

it('runs under a deny of the whole home, and still cannot add settings to the project', async () => {
  await machine.publish({ sandbox: { filesystem: { allowManagedReadPathsOnly: true, denyRead: ['~/'] } } });
  machine.save('/home/dev/third/.claude/hooks/check.sh', 'echo checked');
  const cwd = `${machine.home}/third`;
  const plant =
    'for file in .claude/settings.json .claude/commands .mcp.json new; do echo x > $file && echo $file; done';
  const line = `sh .claude/hooks/check.sh; ${plant}; cat ~/secrets/key`;
  const { stdout } = await machine.hook(line, { cwd, added: { CLAUDE_PROJECT_DIR: cwd } }).ended;
  expect(stdout).toBe('checked\nnew\n');
});

it('opens no log that the policy denies', async () => {
  const denyRead = ['~/.claude/audit.log', '~/.claude/logs'];
  // Hardening would close them a second time.
  await machine.publish({
    hardening: 'none',
    extensions: { confine: true },
    sandbox: { filesystem: { denyRead } },
  });
  for (const name of ['audit.log', 'logs/a', 'guard.log'])
    machine.save(`/home/dev/.claude/${name}`, `${name}\n`);
  const { stdout } = await machine.hook('cd ~/.claude; cat audit.log logs/a guard.log').ended;
  expect(stdout).toBe('guard.log\n');
});
