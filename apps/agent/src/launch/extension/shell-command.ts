// One of the client's shell commands, when the client runs it outside its sandbox: an excluded one, for instance.
// The client wraps it in a preamble, which holds whatever hooks have written to CLAUDE_ENV_FILE.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { lineOf, wordsOf } from '@lockstep/settings';

export interface ShellCommand {
  /** What the model or the person typed. */
  command: string;
  /** The client's line, without its last step, which writes outside any sandbox. */
  withPreamble: string;
  /** The command with the person's own shell set-up, and nothing that a hook wrote. */
  withoutPreamble: string;
  shell: string;
}

const SNAPSHOT = /^source ((?:'[^']*|[^\s']*)\/shell-snapshots\/snapshot-(bash|zsh)-[\w-]+\.sh'?) /;
const LAST_STEP = /( < \/dev\/null)? && pwd -P >\| ([\w./-]+|'[^'\n]+')$/;
const MOST_TRIES = 50;

/** Null for any other line. @param ownShell The person's `SHELL`. */
export function parseShellCommand(line: string, ownShell = ''): ShellCommand | null {
  const last = LAST_STEP.exec(line.slice(-5000));
  if (!last) return null;
  const [lastStep, input = ''] = last;
  const body = line.slice(0, -lastStep.length);
  const command = [...body.matchAll(/(?:^|&& )eval /g)]
    .slice(0, MOST_TRIES)
    .map(({ 0: lead, index }) => wordsOf(body.slice(index + lead.length)))
    .find((words) => words?.length === 1)?.[0];
  if (command === undefined) return null;

  const [, snapshot = '', name = 'bash'] = SNAPSHOT.exec(line) ?? [];
  const [file] = wordsOf(snapshot) ?? [];
  const setUp = file ? `${lineOf(['source', file])} 2>/dev/null; ` : '';
  // As the client does: these patterns can run commands that no rule saw.
  const plainGlobs = '{ shopt -u extglob || setopt NO_EXTENDED_GLOB NO_BARE_GLOB_QUAL; } >/dev/null 2>&1';
  return {
    command,
    withPreamble: body + input,
    withoutPreamble: `${setUp}${plainGlobs}; ${lineOf(['eval', command])}${lastStep}`,
    shell: [ownShell, `/bin/${name}`].find((path) => basename(path) === name && existsSync(path)) ?? name,
  };
}
