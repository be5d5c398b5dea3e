// What the launcher and the hooks for activity add to one of the client's shell commands, and the launcher to a hook.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { lineOf } from '@lockstep/settings';
import { launcherMachine } from '../test/launcher/machine.js';
import type { Running } from '../test/support/programs.js';
import { contender } from './contender.js';
import { firstAndSecond } from './first-and-second.js';

const TARGET_MS = 10;
/** Runs in a sandbox, and prints the median time of each shell line in its arguments. */
const IN_TURNS = `
const lines = process.argv.slice(1), times = lines.map(() => []);
for (let round = 0; round < 301; round++) lines.forEach((line, index) => {
  const started = performance.now();
  require('node:child_process').execFileSync('/bin/bash', ['-c', line], { stdio: 'ignore' });
  times[index].push(performance.now() - started);
});
console.log(JSON.stringify(times.map((each) => each.sort((a, b) => a - b)[150])));
`;

/** The median time of a program that is started as a client starts a hook, once for each event in a row. */
function hookMs([program = '', ...args]: string[], events: object[], env: Record<string, string>): number {
  const inputs = events.map((event) => JSON.stringify(event));
  const times = Array.from({ length: 301 }, () => {
    const started = performance.now();
    for (const input of inputs) execFileSync(program, args, { input, env });
    return performance.now() - started;
  });
  return times.sort((a, b) => a - b)[150] ?? NaN;
}

const machine = await launcherMachine();
try {
  const { dev, home, project, launcher } = machine;
  const allowedDomains = Array.from({ length: 200 }, (_, index) => `host${index}.corp.test`);
  await machine.publish({ sandbox: { network: { allowManagedDomainsOnly: true, allowedDomains } } });
  machine.save('/home/dev/.srt-settings.json', {
    network: { allowedDomains, deniedDomains: [] },
    filesystem: { denyRead: ['~/secrets'], allowWrite: ['.'], denyWrite: [] },
  });
  const options = { cwd: project, env: { HOME: home, SHELL: '/bin/bash', CLAUDE_PROJECT_DIR: project } };

  const lines = ['true', lineOf([launcher, 'true'])];
  const inside = ['--root', machine.root, 'run', '--', dev.node, '-e', IN_TURNS, ...lines];
  const [plain, launched] = (await dev.agent(inside, options).ended).json as [number, number];
  const added = launched - plain;
  console.log(`A shell command: ${plain.toFixed(1)} ms, and through the launcher ${launched.toFixed(1)} ms`);
  console.log(`The launcher adds ${added.toFixed(1)} ms (target: under ${TARGET_MS})`);
  if (!(added < TARGET_MS)) process.exitCode = 1;

  const activity = launcher.replace(/launch$/, 'hook');
  const ran = (stdout: string): object => ({
    tool_input: { command: 'make' },
    tool_response: { stdout, stderr: '' },
  });
  // The client passes on at most 30,000 characters of a command's output. It calls two hooks after a failure.
  const [output, error] = ['a line of output\n'.repeat(1765), 'Exit code 1\nmake: failed'];
  machine.write('/transcript', `${JSON.stringify({ timestamp: '', payload: { output } })}\n`.repeat(300));
  const calls: [string, string[], object[]][] = [
    ['a command', [activity, 'claude-code-command'], [ran('done')]],
    ['a command with the longest output', [activity, 'claude-code-command'], [ran(output)]],
    [
      'a command that failed',
      [activity, 'claude-code-command'],
      [{ cwd: '/', error }, { tool_response: error }],
    ],
    [
      "a command of Codex's, with a transcript of 10 MB",
      ['/bin/sh', '-c', lineOf([activity, 'codex-command'])],
      [{ transcript_path: machine.path('/transcript') }],
    ],
  ];
  for (const [name, words, events] of calls) {
    const ms = hookMs(words, events, options.env);
    console.log(`The hook for activity adds ${ms.toFixed(1)} ms to ${name} (target: under ${TARGET_MS})`);
    if (!(ms < TARGET_MS)) process.exitCode = 1;
  }
  console.log(`Of each call, starting cat takes ${hookMs(['/bin/cat'], [ran('')], {}).toFixed(1)} ms`);

  const srt = createRequire(dev.script).resolve('@anthropic-ai/sandbox-runtime/dist/cli.js');
  const asHook = { ...options, env: { ...options.env, CLAUDE_PID: String(process.pid) } };
  const hook = (words: string[]) => (): Running => dev.start('/bin/sh', ['-c', lineOf(words)], asHook);
  const fetch = JSON.stringify({ tool_input: { url: 'https://host199.corp.test/' } });
  const stderr = '<sandbox_violations>\ndeny network-outbound far.test:443 (why)\n</sandbox_violations>';
  const blocked = JSON.stringify({ tool_response: { stdout: '', stderr } });
  const beside = [
    contender('A hook, unconfined', hook(['true'])),
    contender('The advice on a refused host', () =>
      dev.start(activity, ['claude-code-command'], { ...asHook, input: blocked }),
    ),
    contender('The check of a WebFetch call', () =>
      dev.start(launcher, ['hook', 'web-fetch'], { ...asHook, input: fetch }),
    ),
  ];
  await firstAndSecond({
    name: 'A hook, confined',
    uid: dev.uid,
    root: machine.root,
    start: hook([launcher, 'true']),
    srt: contender('A hook, wrapped in srt', hook([dev.node, srt, '-c', 'true'])),
    beside,
  });
} finally {
  await machine.remove();
}
