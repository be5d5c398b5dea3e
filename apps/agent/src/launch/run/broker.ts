// A sandbox's broker waits outside it, as the same user, and answers git and the agent's commands that are run inside.
// Questions come through a named pipe, which even a read-only mount lets a command write to. So no rule of the sandbox
// is opened for it, and a flood takes no disk space. It is a shell, which starts Node for one question at a time.
// git has a second pipe, whose first request starts a Node that stays while git is busy. A client's session has
// a third, which starts the learning proxy in the same way.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, closeSync, constants, lstatSync, mkdtempSync, openSync, readdirSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { isWithin, GIT_REQUESTS, LEARN_PIPE, SHELL, SYSTEM_PATH, writeGitScripts } from '@lockstep/runtime';

export const QUESTIONS = 'questions';
/** The broker's folder, for the process that answers. It is held open, so a link put in its place leads nowhere. */
export const OPEN_FOLDER = '/proc/self/fd/4';
/** The exit code by which that process says that it left a request in the spool. The shell keeps the count. */
export const EXIT_QUEUED = 3;
/** They say where the person's git has its settings, logins and trusted authorities. */
const GIT_VARIABLES = ['XDG_CONFIG_HOME', 'GIT_SSL_CAINFO', 'SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS'];
/** What the learning proxy is told of the session. */
const FOR_LEARNING = [
  'client',
  'own',
  'CLAUDE_CONFIG_DIR',
  ...['http_proxy', 'https_proxy', 'no_proxy'].flatMap((name) => [name, name.toUpperCase()]),
];

const BROKER = `
trap '' HUP INT PIPE
folder=$PWD project=$1 client=$2 search=$3 own=$4 session=$SESSION; shift 4
unset SESSION
mkfifo -m 600 ${QUESTIONS} ${GIT_REQUESTS} ${LEARN_PIPE} && exec 3<>${QUESTIONS} 4<. 6<>${GIT_REQUESTS} || exit
[ -z "$client" ] || exec 5<"/proc/$client"
exec >/dev/null
{
  queued=0
  while IFS= read -r question <&3; do
    case $question in '{"id":'*) ;; *) continue ;; esac
    printf '%s' "$question" | (cd "$project" && PATH=$search exec "$@" answer "$queued" 3<&- 5<&- 6<&-)
    [ $? -ne ${EXIT_QUEUED} ] || queued=$((queued + 1))
  done
} &
while IFS= read -r request <&6; do
  printf '%s\\n%s' "$own" "$request" | (cd "$project" && exec "$@" launch -- hook git-broker 3<&- 5<&- 6<&-)
done &
[ -z "$client" ] || while IFS= read -r request <&7; do
  printf '%s\\n%s' "$session" "$request" | (cd "$project" && exec "$@" launch -- hook learning-proxy 3<&- 5<&- 6<&- 7<&-)
done 7<>${LEARN_PIPE} &
if [ -z "$client" ]; then read -r _; else while [ -e /dev/fd/5/fd ]; do sleep 1; done; fi
trap '' TERM
kill 0
[ -z "$client" ] || { rm -f ./*; rmdir "$folder"; }
`;

interface Setting {
  /** Where the broker's folder is made. The sandbox must be able to read it. */
  parent: string;
  project: string;
  /** What the sandbox can write. Nothing that lies there is run. */
  writable: readonly string[];
  /** The person's own variables, which no project has set. */
  own: NodeJS.ProcessEnv;
  /** The pid of a client with which it ends. Without one, it ends with this process. */
  client?: number;
}

/**
 * Gives the broker's folder once it listens, or null if there can be none. The command must start either way.
 *
 * @param agent From `agentCommand`.
 */
export async function startBroker(agent: readonly string[], setting: Setting): Promise<string | null> {
  const { parent, project, writable, own, client = '' } = setting;
  if (process.platform !== 'linux' || canReplaceAgent(writable)) return null;
  const safe = (own.PATH ?? '')
    .split(delimiter)
    .filter((each) => isAbsolute(each) && !isWithin(writable, each));
  const search = [SYSTEM_PATH, ...safe].join(delimiter);
  const forGit = JSON.stringify(own, GIT_VARIABLES);
  const args = ['lockstep-broker', project, String(client), search, forGit, ...agent];
  try {
    const prefix = `lockstep-broker-${client}-`;
    // A client's session starts again when it is resumed, cleared or compacted.
    const earlier =
      client && readdirSync(parent).find((name) => name.startsWith(prefix) && isServed(join(parent, name)));
    if (earlier) return join(parent, earlier);
    const folder = mkdtempSync(join(parent, prefix));
    writeGitScripts(folder);
    const child = spawn(SHELL, ['-c', BROKER, ...args], {
      cwd: folder,
      // A proxy's address may hold a password, and other accounts can read a process's arguments.
      env: { PATH: SYSTEM_PATH, SESSION: JSON.stringify({ client, own }, FOR_LEARNING) },
      stdio: ['pipe', 'pipe', 'ignore'],
      detached: true,
    });
    child.unref();
    await once(child, 'spawn');
    await once(child.stdout.resume(), 'end');
    // So that no other sandbox of this user takes the questions. It throws if there is no pipe.
    chmodSync(join(folder, QUESTIONS), 0o200);
    return folder;
  } catch {
    return null;
  }
}

/** If so, nothing may start the agent while the command runs: the command's own code would run outside the sandbox. */
export function canReplaceAgent(writable: readonly string[]): boolean {
  return [process.execPath, __dirname].some((place) => isWithin(writable, place));
}

/** Whether the folder is this user's, and its pipe has a reader. */
function isServed(folder: string): boolean {
  try {
    if (lstatSync(folder).uid !== process.getuid?.()) return false;
    closeSync(openSync(join(folder, QUESTIONS), constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}
