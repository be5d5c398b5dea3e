// Runs on the scratch machine, where it starts one command as `lockstep-agent run` does. It is built as `prover.cjs`.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { JsonObject, Platform } from '@lockstep/model';
import {
  buildSandbox,
  exitCodeOf,
  launch,
  planSandbox,
  rulesFor,
  startSandboxProxy,
  variablesOf,
  whyNotStarted,
  whyUnlistedIsRefused,
  type LaunchOptions,
} from '@lockstep/runtime';
import type { SettingsSource } from '@lockstep/targets';
import { LAYOUT } from '../machine/fixture.js';

/** What the prover is asked to do, in the file that its one argument names. */
export interface Job {
  settings: JsonObject;
  learn?: true | undefined;
  platform: Platform;
  /** The user's and the project's files. */
  sources: SettingsSource[];
  command: string[];
}

const EXIT_NOT_RUN = 125;
const same = (path: string): string => path;
const say = (text: string): void => void process.stderr.write(`${text}\n`);

async function run({ settings, learn, platform, sources, command }: Job): Promise<number> {
  const caller = { platform, sources, home: LAYOUT.home, homes: [LAYOUT.home], project: LAYOUT.project };
  const env = { ...process.env, ...variablesOf(settings) };
  const rules = rulesFor(settings, caller);
  const plan = planSandbox({
    policy: { name: 'under proof', settings },
    rules,
    caller,
    surroundings: {
      root: { folder: null, place: same, host: same, inside: same },
      repository: null,
      hidden: [],
      guarded: [LAYOUT.managedFolder, '/etc/passwd'],
    },
    env,
    onWarning: say,
  });
  const options: LaunchOptions = {
    command,
    env,
    build: buildSandbox,
    startProxy: (place) =>
      startSandboxProxy({
        ...place,
        whyRefused: (endpoint) => whyUnlistedIsRefused(learn ? rules : null, endpoint),
      }),
  };
  const start =
    plan.outcome === 'planned'
      ? await launch(plan, options).catch((error: Error) => whyNotStarted(plan, error))
      : plan;
  if (start.outcome === 'started') return start.ended;
  if (start.outcome === 'refused') {
    say(start.message);
    return EXIT_NOT_RUN;
  }
  say(`Running with no sandbox: ${start.why}`);
  const [program = '', ...args] = command;
  return exitCodeOf(spawn(program, args, { env, stdio: 'inherit' }));
}

void run(JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as Job).then((code) => process.exit(code));
