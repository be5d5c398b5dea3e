// The launcher's files. `launch` is what the client runs. Inside a sandbox it goes on to `inside`, a shell
// script; outside, to `lockstep-agent launch`, with every variable renamed so that none can steer Node.
import { posix } from 'node:path';
import { GIT_WRAPPER, GIT_WRAPPER_FILE, prepareScript, withGitWrapper } from '@lockstep/runtime';
import { lineOf } from '@lockstep/settings';
import { runAndExplain } from './after-failure.js';
import { GIVEN, staticProgram, type Architecture, type FirstStep } from './static-program.js';

export { GIVEN };

export interface LauncherFile {
  name: 'launch' | 'inside' | 'outside' | typeof GIT_WRAPPER_FILE;
  content: string | Buffer;
  mode: number;
}

export interface LauncherSetup {
  /** Where the client will find the files. */
  folder: string;
  /** What starts the agent: a program's absolute path, and its first arguments. */
  agent: readonly string[];
  /** bash, or /bin/sh where there is none. */
  shell: string;
  system: FirstStepSystem;
}

/** `macos` has a script for a first step: there the system drops the loader's variables when it starts /bin/bash. */
export type FirstStepSystem = Architecture | 'macos';

/** Null where there is no first step for this machine. */
export function firstStepSystem(): FirstStepSystem | null {
  if (process.platform === 'darwin') return 'macos';
  return process.platform === 'linux' && (process.arch === 'x64' || process.arch === 'arm64')
    ? process.arch
    : null;
}

/** A program that no variable can steer. It goes on to `inside` as it is, or to `outside` with each variable renamed. */
export function firstStep(system: FirstStepSystem, step: Omit<FirstStep, 'prefix'>): string | Buffer {
  if (system !== 'macos') return staticProgram(system, { ...step, prefix: GIVEN });
  return `#!/bin/bash -p
if ${isHidden(system, step.marker)}; then exec ${lineOf(step.inside)} "$@"; fi
for _lockstep in $(compgen -e); do export "${GIVEN}$_lockstep=\${!_lockstep}"; unset "$_lockstep" 2>/dev/null; done
exec ${lineOf(step.outside)} "$@"
`;
}

/** A sandbox hides a file by a mount on Linux, and by refusing to read it on macOS. */
function isHidden(system: FirstStepSystem, marker: string): string {
  return system === 'macos' ? `[ ! -r ${lineOf([marker])} ]` : `[ -c ${lineOf([marker])} ]`;
}

export function launcherFiles({ folder, agent, shell, system }: LauncherSetup): LauncherFile[] {
  const marker = posix.join(folder, 'outside');
  // With -p, bash takes no start-up file, function or option from the environment.
  const inside = [shell, ...(shell.endsWith('/bash') ? ['-p'] : []), posix.join(folder, 'inside')];
  const outside = [...agent, 'launch', '--'];
  const failure = `lockstep-agent: the launcher cannot start ${agent[0]}. Run as root: lockstep-agent sync\n`;
  const command = `# The line is written for the shell that the client chose. Given a socket for input, bash would read ~/.bashrc.
case $SHELL in */bash | */zsh) _shell=$SHELL ;; *) _shell=${lineOf([shell])} ;; esac
case $_shell in */bash) set -- "$_shell" --norc -c "$1" ;; *) set -- "$_shell" -c "$1" ;; esac
${system === 'macos' ? 'exec "$@"' : runAndExplain(agent)}`;
  const insideScript = `# Runs one of the client's shell commands, which is in a sandbox already.
${isHidden(system, marker)} || { echo 'lockstep-agent: the launcher is damaged. Run as root: lockstep-agent sync' >&2; exit 125; }
# The launcher's own hooks have nothing to do for a client that is itself confined.
[ $# -eq 1 ] || exit 0
${prepareScript({ sandbox: 'client', linux: system !== 'macos' })}
${system === 'macos' ? command : withGitWrapper({ folder, command, sandbox: 'client' })}
`;
  return [
    {
      name: 'outside',
      content: '# Every sandbox hides this file. The launcher tells where it is by that.\n',
      mode: 0o755,
    },
    { name: 'inside', content: insideScript, mode: 0o644 },
    ...(system === 'macos' ? [] : [{ name: GIT_WRAPPER_FILE, content: GIT_WRAPPER, mode: 0o755 } as const]),
    { name: 'launch', content: firstStep(system, { marker, inside, outside, failure }), mode: 0o755 },
  ];
}
