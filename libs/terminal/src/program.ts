// The frame that both programs share: `--json`, errors and exit codes.
import { LockstepError, relayedCode, type ErrorCode } from '@lockstep/model';
import { CommanderError, type Command } from 'commander';
import { jsonText, plainLines } from './text.js';

export const EXIT_REFUSED = 1;
export const EXIT_USAGE = 2;

interface Extras {
  exitCode?: number;
  /** Further fields for the JSON value, beside `error`. */
  json?: Record<string, unknown>;
  /** Printed before the message for a person. It must be plain already. */
  text?: string;
  /** Joined to the message in the JSON value, which has no `text` before it. */
  jsonDetail?: string;
  cause?: unknown;
}

/** A command's own failure, which can set the exit code and add to what is printed. */
export class CommandError extends LockstepError {
  constructor(
    code: ErrorCode,
    message: string,
    readonly extras: Extras = {},
  ) {
    super(code, message, { cause: extras.cause });
  }
}

export function usageError(message: string): CommandError {
  return new CommandError('usage', message, { exitCode: EXIT_USAGE });
}

/** Prints a command's result: `value` under `--json`, otherwise `text`, which must be plain already. */
export function answer(command: Command, value: unknown, text: () => string): void {
  const output = wantsJson(command) ? jsonText(value) : text();
  if (output !== '') process.stdout.write(`${output}\n`);
}

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals<{ json?: boolean }>().json === true;
}

export type AddCommands = (parent: Command) => void;

/** The names of each group's commands, and how to load the group, in the order of `--help`. */
export type CommandGroups = readonly [names: readonly string[], load: () => Promise<AddCommands>][];

/** Loads only the group of the command named. Any other word gets them all, so that help and "did you mean" are whole. */
export function groupsFor(groups: CommandGroups, word = ''): Promise<AddCommands[]> {
  const named = groups.find(([names]) => names.includes(word));
  return Promise.all((named ? [named] : groups).map(([, load]) => load()));
}

/** Gives every command `--json`, runs the one asked for, and turns a failure into output and an exit code. */
export async function runProgram(program: Command): Promise<void> {
  const args = process.argv.slice(2);
  // Usage errors come before commander has read the flag.
  let json = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).includes('--json');
  program.hook('preAction', (_, command) => void (json = wantsJson(command)));
  prepare(program);
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return;
    const { code, message, extras } = asCommandError(error);
    process.exitCode = extras.exitCode ?? EXIT_REFUSED;
    const failure = { error: { code, message: message + (extras.jsonDetail ?? '') }, ...extras.json };
    if (json) process.stdout.write(`${jsonText(failure)}\n`);
    else if (!(error instanceof CommanderError)) {
      process.stderr.write(
        `${extras.text ? `${extras.text}\n` : ''}${program.name()}: ${plainLines(message)}\n`,
      );
    }
  }
}

function prepare(command: Command): void {
  command
    .option('--json', 'print one JSON value')
    .exitOverride()
    .showHelpAfterError('(--help shows the usage)');
  command.configureOutput({ outputError: (text, write) => write(plainLines(text)) });
  command.commands.forEach(prepare);
}

function asCommandError(error: unknown): CommandError {
  if (error instanceof CommandError) return error;
  if (error instanceof CommanderError) {
    return usageError(
      error.code === 'commander.help' ? 'Name a command.' : error.message.replace(/^error: /, ''),
    );
  }
  const { code, message } = error as NodeJS.ErrnoException;
  return new CommandError(
    typeof code === 'string' ? relayedCode(code) : 'internal',
    message || String(error),
  );
}
