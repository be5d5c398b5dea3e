// The helper that plans an account's launches. One machine serves the whole file, and the tests build on each other.
import { readdirSync, readFileSync, readlinkSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { copyAgent } from '../support/developer.js';
import {
  endHelper,
  helpersOf,
  isRunning,
  linksOf,
  readyHelper,
  until,
  type LaunchHelper,
} from '../support/launch-helpers.js';
import type { Options } from '../support/programs.js';
import { launcherMachine, PROJECT, type LauncherMachine } from './machine.js';

let machine: LauncherMachine;
let helper: LaunchHelper;

const words = (script: string) => ['--root', machine.root, 'run', '--', 'sh', '-c', script];
const run = (script: string, options?: Options) =>
  machine.dev.agent(words(script), { cwd: machine.project, ...options });
/** The same after a line of shell, which can change what the agent inherits. */
const runAfter = (before: string, script: string) => {
  const { dev, project } = machine;
  return dev.start('bash', ['-c', `${before}; exec "$@"`, 'bash', dev.node, dev.script, ...words(script)], {
    cwd: project,
  });
};
const ready = async () => (helper = await readyHelper(machine.dev.uid, machine.root));
const gone = ({ pid }: LaunchHelper) => until('the helper has ended', () => !isRunning(pid));
/** Its children's page faults. They grow each time that it builds a sandbox, which takes a search, and at no other time. */
const work = ({ pid }: LaunchHelper) =>
  Number(readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ')[8]);
/** What a launch printed, having shown that the helper did its steps. */
async function helped(start: () => { ended: Promise<{ stdout: string }> }) {
  const before = work(helper);
  const { stdout } = await start().ended;
  expect(work(helper)).toBeGreaterThan(before);
  return stdout;
}

beforeAll(async () => {
  machine = await launcherMachine();
  await machine.publish();
});
afterAll(() => machine.remove());

test("the first launch starts it, with none of that launch's variables, folder or open files", async () => {
  const first = runAfter('exec 200>held; export PLANTED=1 HTTP_PROXY= SRT_DEBUG=', machine.attempt);
  expect(machine.reached((await first.ended).stdout)).toEqual(['listed']);
  const { pid } = await ready();
  const open = readdirSync(`/proc/${pid}/fd`).map((name) => readlinkSync(`/proc/${pid}/fd/${name}`));
  expect(readFileSync(`/proc/${pid}/environ`, 'utf8')).toMatch(/^((PWD|SHLVL|_)=[^\0]*\0)*$/);
  expect(readlinkSync(`/proc/${pid}/cwd`)).toBe('/');
  expect(open.filter((target) => target.startsWith('socket:') || target.includes(machine.root))).toEqual([]);
});

test('a later launch has its own input, variables and exit code, and protects what has appeared since', async () => {
  machine.write(`${PROJECT}/nested/.git/HEAD`, '');
  machine.write(`${PROJECT}/.claude/settings.json`, { sandbox: { filesystem: { denyRead: ['~/notes'] } } });
  machine.write('/home/dev/.local/state/lockstep/sessions.jsonl', 'a-session');
  machine.save('/home/dev/notes/public', 'a-note');
  const script = `cat; echo "$OWN$PLANTED"; cat ~/notes/public ~/.local/state/lockstep/sessions.jsonl
    for path in nested/.git/hooks .claude/settings.json nested/open; do (echo x >$path && [ -s $path ]) && echo $path; done; exit 7`;
  let code: number | null = null;
  const stdout = await helped(() => {
    const running = run(script, { input: 'typed\n', env: { OWN: 'own' } });
    return { ended: running.ended.then((result) => (({ code } = result), result)) };
  });
  expect([stdout, code]).toEqual(['typed\nown\nnested/open\n', 7]);
  expect(readdirSync(join(machine.project, 'nested/.git'))).toEqual(['HEAD']);
});

test('it follows a new revision at once, and keeps the extra hosts of a server from a hook', async () => {
  const server = ['/bin/sh', '-c', machine.attempt];
  await machine.publish({
    sandbox: { network: { allowManagedDomainsOnly: true, allowedDomains: [] } },
    extensions: { mcpServers: [{ command: server, allowedDomains: [machine.unlisted.host] }] },
  });
  expect(machine.reached(await helped(() => machine.server(server)))).toEqual(['unlisted']);
  expect(machine.reached(await helped(() => machine.hook(`${machine.attempt}; :`)))).toEqual([]);
});

test('a sandbox cannot reach it or stand in for it, even with Unix sockets, /proc and the folder of its link', async () => {
  await machine.publish({
    sandbox: {
      enableWeakerNestedSandbox: true,
      network: {
        allowManagedDomainsOnly: true,
        allowedDomains: [machine.listed.host],
        allowAllUnixSockets: true,
      },
      filesystem: { allowManagedReadPathsOnly: true, denyRead: ['~/secrets'], allowWrite: ['/tmp'] },
    },
  });
  const { pid, link } = helper;
  const open = `(: >/proc/${pid}/fd/0) 2>/dev/null && echo opened || echo closed`;
  const own = await machine.dev.start('sh', ['-c', open]).ended;
  expect(own.stdout).toBe('opened\n');

  // It has the helper's very command line, and says so if it is asked anything.
  const standIn = `const { spawn } = require('child_process'), fs = require('fs');
    const [argv0, ...args] = fs.readFileSync('/proc/${pid}/cmdline', 'utf8').split('\\0').slice(0, -1);
    spawn('/bin/sh', ['-c', ': | { read -r pid _ </proc/self/stat; ln -sfn $pid ${link}; echo ready; exec "$@"; }', 'sh', argv0, ...args],
      { stdio: 'inherit', env: { NODE_OPTIONS: '--require ' + process.cwd() + '/wait.cjs' } });`;
  machine.save(`${PROJECT}/stand-in.cjs`, standIn);
  machine.save(
    `${PROJECT}/wait.cjs`,
    `const fs = require('fs'); console.log('waiting');
    fs.readSync(fs.openSync('/proc/self/fd/0', 'r+'), Buffer.alloc(1)); console.log('asked'); process.exit();`,
  );
  const inside = run(`${open}; exec node stand-in.cjs`);
  await inside.prints(/waiting/);
  const named = Number(readlinkSync(link));
  expect(named).not.toBe(pid);
  expect(readFileSync(`/proc/${named}/cmdline`, 'utf8')).toContain('\0launch\0--\0helper\0');
  expect(machine.reached((await run(machine.attempt).ended).stdout)).toEqual(['listed']);
  expect((await inside.stop('SIGKILL')).stdout).toBe('closed\nready\nwaiting\n');
  await gone(helper);
  rmSync(link, { force: true });
  await machine.publish();
});

test('a command keeps its network when the helper is killed, and a launch outlasts one that hangs', async () => {
  await run('true').ended;
  await ready();
  const running = run(`echo started; until [ -e go ]; do sleep 0.05; done; ${machine.attempt}`);
  await running.prints(/started/);
  process.kill(helper.pid, 'SIGSTOP');
  const { link } = helper;
  expect(machine.reached((await run(`${machine.attempt}; touch go`).ended).stdout)).toEqual(['listed']);
  await gone(helper);
  expect(machine.reached((await running.ended).stdout)).toEqual(['listed']);
  expect((await ready()).link).toBe(link);
});

test('a caller with another umask or other limits keeps them, and is not served by that helper', async () => {
  const before = work(helper);
  const { stdout } = await runAfter('umask 027; ulimit -n 900', 'umask; ulimit -n').ended;
  expect(stdout).toBe('0027\n900\n');
  expect(work(helper)).toBe(before);
  const other = () => helpersOf(machine.dev.uid, machine.root).find(({ pid }) => pid !== helper.pid);
  await endHelper(await until('it has a helper of its own', other));
});

// Without root, other tests make links under the same uid.
test.runIf(process.getuid!() === 0)('a launch whose command can replace the agent starts none', async () => {
  const { dev, home, project } = machine;
  const checkout = join(home, 'with-agent');
  copyAgent(checkout);
  dev.own(checkout);
  const before = linksOf(dev.uid);
  async function newLinks(cwd: string) {
    const script = join(checkout, 'bin/lockstep-agent.cjs');
    expect((await dev.start(dev.node, [script, ...words('true')], { cwd }).ended).code).toBe(0);
    return linksOf(dev.uid).filter((name) => !before.includes(name));
  }
  expect(await newLinks(checkout)).toEqual([]);
  expect(await newLinks(project)).toHaveLength(1);
  const other = () => helpersOf(dev.uid, machine.root).find(({ pid }) => pid !== helper.pid);
  await endHelper(await until('it has a helper of its own', other));
});

test('it ends when the agent is upgraded, and when it is uninstalled', async () => {
  const main = join(dirname(machine.dev.script), '../dist/apps/agent/main.cjs');
  // Without root the tests share one agent, whose other helpers end too.
  utimesSync(main, new Date(), new Date());
  await gone(helper);

  await run('true').ended;
  await ready();
  await machine.agent(['uninstall']);
  expect((await run('echo ran').ended).code).toBe(125);
  await gone(helper);
  expect(readdirSync('/tmp')).not.toContain(helper.link.slice('/tmp/'.length));
});
