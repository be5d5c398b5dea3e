import { CommandError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../../host/root.js';
import { isInsideSandbox } from '../../host/sandbox.js';
import { exitWith, refusal } from '../run/notices.js';

/** @param failed See `runLaunchProgram`. */
export function addRunCommand(program: Command, failed?: Promise<number>): void {
  program
    .command('run')
    .description("run a command in the sandbox, under this machine's policy")
    .usage('[options] -- COMMAND...')
    .argument('<command...>', 'the program and its arguments; no shell reads them')
    .passThroughOptions()
    .action(async (words: string[], _: unknown, command: Command) => {
      const root = Root.of(command);
      const running = failed ?? (await import('./run.js')).run(root.flag, words);
      await exitWith(running.catch((error: unknown) => explainNesting(root, error)));
    });
}

/** From inside a sandbox the device looks damaged, so the usual advice would mislead. The start is still tried, as a proof relies on its failing. */
function explainNesting(root: Root, error: unknown): never {
  if (!isInsideSandbox(root)) throw error;
  const wasTried = error instanceof CommandError && error.code === 'sandbox-unavailable';
  const cause = wasTried ? 'The sandbox cannot start inside another.' : 'This is inside a sandbox already.';
  throw refusal(
    'inside-sandbox',
    `${cause} Run the command by itself, or run this in your own terminal.`,
    error,
  );
}
