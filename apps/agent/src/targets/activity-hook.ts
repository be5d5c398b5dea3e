// The program behind the managed hooks that report activity, for Claude Code and Codex. It runs outside the sandbox
// after every command, so it is a few lines of shell behind the launcher's first step, which disarms the environment.
// Node starts only for a session's start or a refused host. It does not need the rest of the launcher.
import { accessSync, constants } from 'node:fs';
import { join } from 'node:path';
import { SYSTEM_PATH } from '@lockstep/runtime';
import { lineOf } from '@lockstep/settings';
import { agentCommand } from '../host/agent-command.js';
import { LAYOUT, OWN_FOLDER } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { firstStepSystem, firstStep, GIVEN, type FirstStepSystem } from './claude-code/launcher/files.js';
import type { Installer } from './target.js';

export const ACTIVITY_HOOK = join(LAYOUT.launcherFolder, 'hook');

/** Claude Code cuts a command's output to 30,000 characters by default, so only a picture is longer than this. */
const MOST_INPUT_BYTES = 512 * 1024;

/** Codex runs no hook for a command that it ends at a refused host. The next hook finds that in the transcript. */
export const CODEX_TRANSCRIPT = {
  tailBytes: 256 * 1024,
  /** Means the same to JavaScript as to `grep -E`. Quotes in a command's own output are escaped, and it has a heading. */
  refusal: String.raw`^[{]"timestamp":.*"output":"[a-z_]+ failed: [^"]*\\"Network access to `,
  /** In a home. It has the start of each such line that was reported. */
  reported: `${OWN_FOLDER}/codex-reported`,
};

/** The path that clients call. A host path, so that they can use it under `--root` too. Null where there is none. */
export function activityHookOf(root: Root): string | null {
  return firstStepSystem() && root.place(ACTIVITY_HOOK);
}

/** Returns the program's path, or null if it cannot be run, as on a `noexec` mount. */
export function keepActivityHook(installer: Installer): string | null {
  const [system, path] = [firstStepSystem(), installer.root.place(ACTIVITY_HOOK)];
  if (!system) return null;
  const content = activityHookProgram(system, path, agentCommand(installer.root));
  installer.attempt(ACTIVITY_HOOK, () => installer.keepFile(ACTIVITY_HOOK, content, { mode: 0o755 }));
  try {
    accessSync(path, constants.X_OK);
    return path;
  } catch {
    return null;
  }
}

/**
 * The script is inside the program. A shell that misses its script exits with 2, by which a hook blocks the client.
 * Each pattern starts at a key of the event's JSON, whose bare quotes no command's output can hold.
 */
export function activityHookProgram(
  system: FirstStepSystem,
  path: string,
  agent: readonly string[],
): string | Buffer {
  const { tailBytes, refusal, reported } = CODEX_TRANSCRIPT;
  const script = `exec 2>/dev/null
PATH=${SYSTEM_PATH}; export LC_ALL=C
event=$(tail -c ${MOST_INPUT_BYTES})
case $1 in
  claude-code-start | codex-start) ;;
  claude-code-command)
    case $event in *',"stderr":"'*'</sandbox_violations>'* | *',"error":"'*'</sandbox_violations>"'*) ;; *) exit 0 ;; esac
    case $event in *'deny network-outbound '*) ;; *) exit 0 ;; esac ;;
  claude-code-background)
    case $event in *',"prompt":"<task-notification>'*'; the sandbox blocked '*) ;; *) exit 0 ;; esac ;;
  codex-command)
    # Taking a part of a long variable is slow, and the path comes early.
    file=$(printf %.2000s "$event"); file=\${file#*'"transcript_path":"'}; reported=$${GIVEN}HOME/${reported}
    lines=$(tail -c ${tailBytes} -- "\${file%%'"'*}" | grep -aE ${lineOf([refusal])}) || exit 0
    [ ! -s "$reported" ] || printf '%s\\n' "$lines" | grep -aqvFf "$reported" || exit 0 ;;
  *) exit 0 ;;
esac
printf %s "$event" | ${lineOf([...agent, 'launch', '--', 'activity'])} "$1"
exit 0`;
  const words = ['/bin/sh', '-c', script, 'hook'];
  // It does the same inside a sandbox as outside, so its own file serves as a marker that is never hidden.
  return firstStep(system, { marker: path, inside: words, outside: words, failure: '' });
}
