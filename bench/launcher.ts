// What the launcher adds to one of the client's shell commands, and to a hook.
import { createRequire } from 'node:module';
import { lineOf } from '@lockstep/settings';
import { launcherMachine } from '../test/launcher/machine.js';
import type { Running } from '../test/support/programs.js';
import { contender, takeTurns } from './contender.js';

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

  const srt = createRequire(dev.script).resolve('@anthropic-ai/sandbox-runtime/dist/cli.js');
  const asHook = { ...options, env: { ...options.env, CLAUDE_PID: String(process.pid) } };
  const hook = (words: string[]) => (): Running => dev.start('/bin/sh', ['-c', lineOf(words)], asHook);
  const fetch = JSON.stringify({ tool_input: { url: 'https://host199.corp.test/' } });
  const contenders = [
    contender('A hook, confined', hook([launcher, 'true'])),
    contender('A hook, wrapped in srt', hook([dev.node, srt, '-c', 'true'])),
    contender('A hook, unconfined', hook(['true'])),
    contender('The check of a WebFetch call', () =>
      dev.start(launcher, ['hook', 'web-fetch'], { ...asHook, input: fetch }),
    ),
  ];
  await takeTurns(contenders);
  for (const each of contenders) each.report();
} finally {
  await machine.remove();
}
