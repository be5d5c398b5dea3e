// Clears up after a sandbox, even when its launcher was killed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { exclusionVariables, UNEXCLUDE, type Exclusion } from './git-exclude.js';
import { SHELL, SYSTEM_PATH } from '../host/programs.js';

/** Removes each placeholder in its arguments that is still empty, and that nobody else holds. */
const REMOVE = `${UNEXCLUDE}
# A shell has seven descriptors to lock with, so one rmdir serves seven placeholders.
while [ $# -gt 0 ]; do
  (
    file=3
    for path; do
      eval "locking$file=; command exec $file<\\"\\$path\\" && { \\"\\$flock\\" -xn $file & locking$file=\\$!; }"
      [ $((file += 1)) -le 9 ] || break
    done
    given=$#
    for file in 3 4 5 6 7 8 9; do
      [ $given -gt 0 ] || break
      path=$1 given=$((given - 1)); shift
      eval "locking=\\$locking$file"
      [ -n "$locking" ] && wait "$locking" && [ "$path" -ef /dev/fd/$file ] || continue
      if [ -d "$path" ]; then set -- "$@" "$path"; else [ -s "$path" ] || rm -f "$path"; fi
    done
    shift $given
    [ $# -eq 0 ] || exec rmdir "$@"
  )
  shift $(($# < 7 ? $# : 7))
done
unexclude`;

const JANITOR = `
trap '' HUP INT TERM
# With no word from it, the launcher was killed, and the kernel may close its locks after the lifeline.
read -r _ || sleep 1
read -r _
scratch=$1 flock=$2; shift 2
while [ "$1" != -- ]; do rm -f "$1"; shift; done; shift
${REMOVE}
rm -rf "$scratch" || { chmod -R u+rwX "$scratch"; rm -rf "$scratch"; }
`;

/** See `keepForClient`. A lock on the client's folder in /proc allows one for each client. Descriptors 3 to 8 are placeholders. */
const KEEPER = `
trap '' HUP INT
client=$1 presence=$2 flock=$3; shift 3
exec 9<"/proc/$client" && "$flock" -xn 9 || exit
${UNEXCLUDE}
stands() { for path; do [ ! -e "$path" ] || return 0; done; return 1; }
attended() { [ -e /dev/fd/9/fd ] || { [ -f "$presence" ] && ! "$flock" -xn "$presence" true; }; }
while attended && stands "$@"; do
  sleep 1
  if [ -n "$EXCLUDED" ] && [ -s "$EXCLUDED" ]; then unexclude; EXCLUDED=; fi
done
exec 3<&- 4<&- 5<&- 6<&- 7<&- 8<&-
${REMOVE}
`;
const MAX_KEPT = 6;

/** See `holdPresence`. It too runs once for each client. Descriptor 3 is the presence file. */
const PRESENCE = `
trap '' HUP INT
exec 9<"/proc/$1/task" && flock -xn 9 && flock -s 3 || exit
while [ -e "/dev/fd/9/$1" ]; do sleep 1; done
`;

export interface Janitor {
  /** The janitor starts work when every copy of this pipe is closed. The sandbox holds a copy, so it has ended by then. */
  lifeline: Writable;
  finish(): Promise<void>;
}

interface Held {
  /** Each is removed if it is still empty and no other launcher holds it. */
  placeholders: readonly string[];
  exclusion?: Exclusion | null;
  flock: string;
}

interface Chores extends Held {
  scratch: string;
  discard: readonly string[];
}

export async function startJanitor({
  scratch,
  discard,
  placeholders,
  exclusion,
  flock,
}: Chores): Promise<Janitor> {
  const args = ['-c', JANITOR, 'lockstep-janitor', scratch, flock, ...discard, '--', ...placeholders];
  const child = spawn(SHELL, args, {
    cwd: '/',
    env: { PATH: SYSTEM_PATH, ...exclusionVariables(exclusion) },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  await once(child, 'spawn');
  const ended = once(child, 'exit');
  return {
    lifeline: child.stdin,
    finish: async () => {
      child.stdin.on('error', () => undefined).write('\n', () => child.stdin.destroy());
      await ended;
    },
  };
}

/**
 * Keeps placeholders until every client in the project has ended. A client's own sandbox mounts over whatever it finds
 * at those paths, so removing one in between would lift that protection from a running command.
 *
 * @param files The placeholders' locked descriptors.
 */
export function keepForClient(
  { client, presence }: { client: number; presence: string },
  files: number[],
  { placeholders, exclusion, flock }: Held,
): void {
  const args = ['lockstep-keeper', String(client), presence, flock, ...placeholders];
  leaveRunning(KEEPER, args, files.slice(0, MAX_KEPT), exclusionVariables(exclusion));
}

/** Holds a shared lock on the open file until the client ends, so that another client's placeholders outlast it. */
export function holdPresence(client: number, file: number): void {
  leaveRunning(PRESENCE, ['lockstep-presence', String(client)], [file]);
}

/** Starts a script that outlives this process. `files` are its descriptors from 3 on. */
function leaveRunning(
  script: string,
  args: string[],
  files: number[],
  env: Record<string, string> = {},
): void {
  spawn(SHELL, ['-c', script, ...args], {
    cwd: '/',
    env: { PATH: SYSTEM_PATH, ...env },
    stdio: ['ignore', 'ignore', 'ignore', ...files],
    detached: true,
  })
    .on('error', () => undefined)
    .unref();
}
