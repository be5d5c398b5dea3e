// Carries out a launch's plan. The command is this process's own child, so it has the caller's terminal, namespaces and
// limits, and ends with it. Keep what this imports small: all of it is read before each command starts.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { exitCodeOf, launch, type Sandboxed, type Word } from '@lockstep/runtime';
import { givenVariables } from '../extension/given.js';
import { guardHook } from './hook-output.js';
import type { LauncherCall } from '../extension/session.js';
import { Steps } from '../helper/client.js';
import { canReplaceAgent } from '../run/broker.js';
import { Companions } from '../run/companions.js';
import { watchNewSubmodules } from '../run/new-submodules.js';
import type { JobPlan, Launch } from '../run/plan.js';
import { relaySignals, type SignalRelay } from '../run/relay-signals.js';
import { say } from '../run/say.js';
import type { Supervisor } from './supervisor.js';

/** The command stays in the terminal's job, which gets these from the terminal itself. */
const FROM_TERMINAL = ['SIGINT', 'SIGQUIT', 'SIGWINCH'];

/** Runs `command` under the device's policy and returns its exit code. It throws only before the command starts. */
export async function run(root: string | undefined, command: readonly string[]): Promise<number> {
  const steps = new Steps(root);
  const plan = await steps.do('planRun', { ...launchOf(steps), env: { ...process.env }, command });
  return runJob(steps, plan, rawArguments(command));
}

/** The same for a command line that the client gives the launcher outside its sandbox. */
export async function launchExtension(root: string | undefined, line: string): Promise<number> {
  const steps = new Steps(root);
  const plan = await steps.do('planExtension', { ...givenLaunch(steps), line });
  if (!('asIs' in plan)) {
    process.chdir(plan.caller.project);
    return runJob(steps, plan, plan.command);
  }
  steps.warmUp();
  process.chdir(plan.folder);
  return runAsIs(plan.asIs, plan.env, relaySignals());
}

function launchOf({ root }: Steps): Omit<Launch, 'env'> {
  return { root, program: process.argv[1] ?? __filename };
}

/** Call it once: it takes the variables out of this process's environment. */
export function givenLaunch(steps: Steps): Launch & LauncherCall {
  return { ...launchOf(steps), env: givenVariables(), parent: process.ppid };
}

async function runJob(steps: Steps, plan: JobPlan, command: readonly Word[]): Promise<number> {
  const { env, extension } = plan;
  plan.notices.forEach(say);
  // Opening it makes a pipe non-blocking. Starting the command puts that right, so code that loads later must not be first.
  process.stdout.on('error', () => undefined);
  let loaded: Promise<Supervisor> | undefined;
  const supervisor = (): Promise<Supervisor> =>
    (loaded ??= import('./supervisor.js').then(({ Supervisor }) => new Supervisor(plan)));
  if (plan.isNearThread) await (await supervisor()).markThreads();

  const signals = relaySignals();
  const guard = plan.from?.kind === 'hook' ? guardHook(steps, plan) : null;
  // An extension may run all day, while the user clones submodules of their own.
  const newSubmodules = extension ? null : watchNewSubmodules(plan.caller.project);
  const companions = new Companions(plan);
  const sandbox: Sandboxed | Error | null =
    plan.sandbox.outcome !== 'planned'
      ? null
      : await launch(plan.sandbox, {
          command,
          env,
          input: guard?.input,
          pipeOutput: guard !== null,
          companion: (place) => companions.start(place),
          build: (order) => steps.do('buildSandbox', order),
          startProxy: async (place) => (await supervisor()).startProxy(place),
          onUnserved: () =>
            say('The proxy did not start, so this command reaches no host. Start the command again.'),
        }).catch((error: Error) => error);
  if (!sandbox || !('ended' in sandbox)) {
    const start = await (await supervisor()).whyNotStarted(sandbox);
    const interrupted = signals.interrupted();
    if (interrupted !== null) return interrupted;
    const words = (await supervisor()).withoutSandbox(start);
    if (extension) process.chdir(extension.folder);
    return runAsIs(words, env, signals);
  }

  signals.to((signal) => sandbox.signal(signal));
  if (!plan.isTrial && 'writable' in plan.sandbox && !canReplaceAgent(plan.sandbox.writable)) steps.warmUp();
  const [code, overruled] = await Promise.all([
    sandbox.ended,
    sandbox.output && guard?.relay(sandbox.output),
  ]);
  const cloned = newSubmodules?.();
  if (cloned) await (await supervisor()).disarm(cloned);
  const said = await companions.lastWords(code);
  if (loaded || (code !== 0 && !extension)) {
    // The command has run, so its exit code stands even where nothing can be said about it.
    await supervisor()
      .then((each) => each.finish(code, said))
      .catch(() => undefined);
  }
  return overruled ?? code;
}

/** Runs a command with no sandbox, and returns its exit code. */
async function runAsIs(
  [program = '', ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  signals: SignalRelay,
): Promise<number> {
  const onTerminal = [0, 1, 2].some(isatty);
  try {
    const child = spawn(program, args, { stdio: 'inherit', env });
    signals.to((signal) => {
      if (!onTerminal || !FROM_TERMINAL.includes(signal)) child.kill(signal);
    });
    return await exitCodeOf(child);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    (await import('./supervisor.js')).notice(
      `${program}: ${code === 'ENOENT' ? 'command not found' : `cannot be run (${code})`}`,
    );
    return code === 'ENOENT' ? 127 : 126;
  }
}

/** The last of this process's arguments, as given. Node replaces bytes that are not UTF-8; Linux still has them. */
function rawArguments(decoded: readonly string[]): readonly Word[] {
  if (process.platform !== 'linux' || !decoded.some((word) => word.includes('\ufffd'))) return decoded;
  const all = readFileSync('/proc/self/cmdline', 'latin1').split('\0').slice(0, -1);
  const raw = all.slice(-decoded.length).map((word) => Buffer.from(word, 'latin1'));
  return decoded.map((word, index) => (raw[index]?.toString() === word ? raw[index] : word));
}
