import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { PROJECT, type LauncherMachine } from './machine.js';
import { fileHasMachine } from './file-machine.js';

let machine: LauncherMachine;
fileHasMachine((made) => (machine = made).publish());

describe('a confined hook', () => {
  it('reaches a listed host, and neither an unlisted one nor a denied file', async () => {
    const { stdout } = await machine.hook(machine.attempt).ended;
    expect(machine.reached(stdout)).toEqual(['listed']);
  });

  it('gets its input, and keeps its output and exit code', async () => {
    const input = `${JSON.stringify({ text: 'é\u2028'.repeat(100_000) })}\n`;
    const result = await machine.hook('cat; echo refused >&2; exit 2', { input }).ended;
    expect(result).toMatchObject({ code: 2, stderr: 'refused\n' });
    expect(result.stdout === input).toBe(true);
  });

  it("has Node's fetch follow the proxy", async () => {
    expect((await machine.hook('echo $NODE_USE_ENV_PROXY').ended).stdout).toBe('1\n');
  });

  it('gets the signal that the client sends', async () => {
    const server = machine.server(['sh', '-c', 'trap "echo ending; exit 7" TERM; echo up; sleep 60 & wait']);
    await server.prints(/up/);
    expect(await server.stop()).toMatchObject({ code: 7, stdout: 'up\nending\n' });
  });

  it('formats a file of the project, from the folder that the model last went to', async () => {
    machine.save(`${PROJECT}/src/a.txt`, 'lower');
    machine.save(`${PROJECT}/top.txt`, 'lower');
    const line = 'sed -i s/lower/UPPER/ a.txt "$CLAUDE_PROJECT_DIR/top.txt"';
    execFileSync('git', ['init', '-q', machine.project]);
    machine.dev.own(machine.project);
    expect(await machine.hook(line, { cwd: `${machine.project}/src` }).ended).toMatchObject({
      code: 0,
      stderr: '',
    });
    expect([machine.read(`${PROJECT}/src/a.txt`), machine.read(`${PROJECT}/top.txt`)]).toEqual([
      'UPPER',
      'UPPER',
    ]);
  });

  it('reads the transcript and writes CLAUDE_ENV_FILE, but no other file of the client', async () => {
    const file = '/home/dev/.claude/session-env/one/sessionstart-hook-0.sh';
    mkdirSync(machine.path('/home/dev/.claude/session-env/one'), { recursive: true });
    machine.save('/home/dev/.claude/projects/p/one.jsonl', 'said');
    const line = `cat ~/.claude/projects/p/one.jsonl; echo 'export A=1' >> "$CLAUDE_ENV_FILE"; echo {} > ~/.claude/settings.json`;
    const { stdout } = await machine.hook(line, { added: { CLAUDE_ENV_FILE: machine.path(file) } }).ended;
    expect([stdout, machine.read(file)]).toEqual(['said', 'export A=1\n']);
    expect(existsSync(`${machine.home}/.claude/settings.json`)).toBe(false);
  });

  it('cannot add a hook or a server to the project', async () => {
    machine.save(`${PROJECT}/.claude/settings.json`, '{}');
    const files = [
      '.claude/settings.json',
      '.claude/settings.local.json',
      '.mcp.json',
      '.git/hooks/pre-commit',
    ];
    const { stdout } = await machine.hook(files.map((file) => `echo x > ${file} && echo ${file}`).join('; '))
      .ended;
    expect(stdout).toBe('');
  });

  it('tells its user which host was refused and what to ask for, and keeps that off stdout', async () => {
    const { stdout, stderr } = await machine.hook(`${machine.unlisted.fetch} >/dev/null`).ended;
    expect(stdout).toBe('');
    expect(stderr).toContain(machine.unlisted.host);
    const page = await machine.dev.agent(['--root', machine.root, 'status']).ended;
    expect(page.stdout).toContain(`${machine.unlisted.host}, for curl`);
  });
});
