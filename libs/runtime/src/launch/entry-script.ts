// The last step inside the sandbox: prove the confinement, report, and become the command.
import { writeFileSync } from 'node:fs';
import { withGitWrapper, writeGitWrapper } from '../inside/git/wrapper.js';
import type { Relays } from '../inside/local-ports.js';
import { prepareScript } from '../inside/prepare.js';
import { FD, type Scratch } from './scratch.js';

/** Variables that steer shells, loaders or srt's helpers, which run inside before the seccomp filter is on. */
const STEERING =
  /^(PATH|ENV|IFS|PS4|SHELLOPTS|BASHOPTS|GCONV_PATH|GLIBC_TUNABLES|LOCPATH|NLSPATH|(BASH|LD|DYLD|MALLOC|SOCAT|SRT|_srt)_.*)$/;
const SHELL_NAME = /^[A-Za-z_]\w*$/;

/** The sandbox has a network of its own, so a listener there shows that socat runs, with no need to start another. */
const RELAYS_LISTEN = `{ read -r _ _ _ls_count _ </proc/net/sockstat6 && [ "$_ls_count" -gt 0 ]; } 2>/dev/null`;

/** A word as text, or as bytes that need not be UTF-8. */
export type Word = string | Buffer;

export interface SplitEnvironment {
  /** Safe for the programs that build the sandbox. */
  inherited: Record<string, string>;
  /** `NAME=value`, for the command alone. */
  withheld: string[];
}

export function splitEnvironment(env: NodeJS.ProcessEnv): SplitEnvironment {
  const split: SplitEnvironment = { inherited: {}, withheld: [] };
  for (const [name, value] of Object.entries(env)) {
    if (value === undefined || name.startsWith('-')) continue;
    if (STEERING.test(name) || !SHELL_NAME.test(name)) split.withheld.push(`${name}=${value}`);
    else split.inherited[name] = value;
  }
  return split;
}

interface Entry extends SplitEnvironment {
  command: readonly Word[];
  path: string;
  /** Where the command starts, if that is not this process's working folder. */
  folder?: string | undefined;
  /** On Linux only. Its `socat` relays all of the command's traffic too: srt starts that in the background, and ignores a failure. */
  relays?: Relays | undefined;
}

/** Arguments travel in this script, not through srt's nested quoting, so that their bytes and length are kept. */
export function writeEntryScript(
  { script, canary, control }: Scratch,
  { command, inherited, withheld, path, folder, relays }: Entry,
): void {
  const [program = ''] = command;
  // `env` would take a name with "=" in it for a variable.
  const direct = program.includes('=') ? ['/bin/sh', '-c', 'exec "$@"', 'sh', ...command] : command;
  // In a subshell, `$$` would be its parent's pid.
  const start = `/bin/sh -c 'echo $PPID' >&${FD.ready} || exit 1
exec /usr/bin/env ${[...withheld.filter((each) => !each.startsWith('PATH=')), ...direct].map(quote).join(' ')} ${FD.ready}>&-`;
  const lines = [
    `if [ -s ${quote(canary)} ]; then echo 'a denied file was readable' >&2; exit 1; fi`,
    // bubblewrap moves to another folder, silently, when this one is hidden.
    `[ . -ef ${quote(process.cwd())} ] || { echo 'the working folder is hidden inside it' >&2; exit 1; }`,
    ...(folder === undefined ? [] : [`cd -P ${quote(folder)} || exit 1`]),
    ...(relays
      ? [
          `${RELAYS_LISTEN} || ${quote(relays.socat)} -V </dev/null >/dev/null || { echo 'socat does not run' >&2; exit 1; }`,
          // srt takes these options from its own process, and adds a Java agent, which Linux does not need.
          `JAVA_TOOL_OPTIONS=${quote(inherited.JAVA_TOOL_OPTIONS ?? '')}`,
        ]
      : []),
    `exec 2>&${FD.stderr} ${FD.lifeline}>&- ${FD.stderr}>&-`,
    `export PATH=${quote(path)}`,
    Buffer.from(prepareScript({ sandbox: 'run', linux: relays !== undefined, relays })).toString('latin1'),
    relays ? withGitWrapper({ folder: writeGitWrapper(control), command: start, sandbox: 'run' }) : start,
  ];
  writeFileSync(script, `${lines.join('\n')}\n`, 'latin1');
}

/** Quotes for a POSIX shell. The result holds one character for each byte. */
function quote(word: Word): string {
  return `'${Buffer.from(word).toString('latin1').replaceAll("'", `'\\''`)}'`;
}
