// A shared machine for the agent's commands: 5 accounts with 20 projects each, at a scale of 1.
import { execFileSync } from 'node:child_process';
import { userInfo } from 'node:os';
import { leaveNote } from '../../apps/agent/src/activity/notes.js';
import { Root } from '../../apps/agent/src/host/root.js';
import { scratchDevice, type ScratchDevice } from '../../test/support/device.js';
import { Dice, times } from './dice.js';

/** Of the account that runs the benchmark. */
export const HOME = '/home/dev';
export const PROJECT = `${HOME}/src/app`;

export function makeMachine(scale: number, seed: string): ScratchDevice {
  const [machine, dice, { uid, gid }] = [scratchDevice('shared-1'), new Dice(seed), userInfo()];
  const others = times(5 * scale - 1, (index) => `user${index}`);
  const lines = others.map((name, index) => `${name}:x:${42_000 + index}:100::/home/${name}:/bin/sh\n`);
  machine.write('/etc/passwd', [`dev:x:${uid}:${gid}::${HOME}:/bin/sh\n`, ...lines].join(''));
  const hosts = (): object => ({ network: { allowedDomains: [`host${dice.rank(200)}.example.org`] } });
  for (const name of ['dev', ...others]) {
    const folders = times(20, (index) => `/home/${name}/src/project${index}`);
    const projects = Object.fromEntries(folders.map((folder) => [folder, { hasTrustDialogAccepted: true }]));
    machine.write(`/home/${name}/.claude.json`, { projects });
    machine.write(`/home/${name}/.claude/settings.json`, { sandbox: hosts() });
    for (const folder of folders) {
      machine.write(`${folder}/.git/HEAD`, 'ref: refs/heads/main\n');
      const allow = times(dice.rank(30), (index) => `Bash(npm run task${index})`);
      machine.write(`${folder}/.claude/settings.local.json`, { permissions: { allow } });
      if (dice.roll() < 0.3) machine.write(`${folder}/.claude/settings.json`, { sandbox: hosts() });
      const mcpServers = { tool: { command: 'npx', args: ['-y', `tool-${dice.rank(100)}-mcp@1.0.0`] } };
      if (dice.roll() < 0.2) machine.write(`${folder}/.mcp.json`, { mcpServers });
    }
  }
  machine.write(`${PROJECT}/README`, '');
  git(machine, 'init', '-b', 'main');
  git(
    machine,
    '-c',
    'user.name=dev',
    '-c',
    'user.email=dev@example.com',
    'commit',
    '--allow-empty',
    '-m',
    'Start',
  );
  return machine;
}

/** What an enrolled machine gathers: refused hosts, threads and requests. Gives the id of a thread. */
export async function useMachine(machine: ScratchDevice, scale: number): Promise<string> {
  const at = new Date().toISOString();
  const refused = { kind: 'connect', outcome: 'blocked', count: 2, firstAt: at, lastAt: at } as const;
  const counts = times(15 * scale, (index) => ({
    ...refused,
    target: `host${index}.example.org:443`,
  }));
  leaveNote(Root.open(machine.root), { counts, sessions: [], omitted: [] });
  const agent = async (...args: string[]): Promise<string> => {
    const { code, stdout } = await machine.agent([...args, '--json']);
    if (code !== 0) throw new Error(`lockstep-agent ${args.join(' ')}: ${stdout}`);
    return (JSON.parse(stdout) as { id: string }).id;
  };
  let thread = '';
  for (let index = 0; index < scale; index++) {
    const worktree = machine.path(`${HOME}/trees/${index}`);
    git(machine, 'worktree', 'add', '-b', `work-${index}`, worktree);
    thread = await agent('thread', 'add', '--project', machine.path(PROJECT), '--worktree', worktree);
    await agent('request', 'domain', `asked${index}.example.net`, '--reason', 'For a ticket.');
  }
  return thread;
}

function git(machine: ScratchDevice, ...args: string[]): void {
  const env = { PATH: process.env.PATH, HOME: machine.path(HOME) };
  execFileSync('git', args, { cwd: machine.path(PROJECT), env, stdio: 'pipe' });
}
