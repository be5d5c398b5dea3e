// Which helper may serve this process, and how it is found. A launch runs what its helper tells it to, so a false helper
// would be a way out of every sandbox. The link in /tmp is therefore only a hint, and all that counts is read from /proc.
import { closeSync, constants, openSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { agentCommand } from '../../host/agent-command.js';

/** A launch says `PID DESCRIPTOR INODE` to the helper's stdin, of an unnamed file that holds this as JSON. */
export interface Request {
  step: string;
  input: unknown;
  /** By the launch's clock. */
  atMs: number;
}

/** The helper adds spaces to that file while it works, and then this on one line. With no output, it declines. */
export interface Reply {
  output?: unknown;
}

/** Tells a launch that its reply is there. A process that is not waiting for it ignores it. */
export const WAKE_SIGNAL = 'SIGURG';

export interface Address {
  /** What starts the helper. */
  command: string[];
  /** What it has in common with each of its callers. */
  context: string;
  /** A symbolic link whose text is the helper's pid. */
  link: string;
}

/**
 * Null where there is to be no helper. Every sandbox sets `NoNewPrivs`, which no process can take off again, so none
 * can start a helper or pass for one.
 *
 * @param flag The real path of `--root`.
 */
export function addressFor(flag: string | undefined): Address | null {
  try {
    if (process.platform !== 'linux' || readlinkSync('/proc/self') !== String(process.pid)) return null;
    const context = contextOf('/proc/self');
    if (!/^NoNewPrivs:\s0$/m.test(context)) return null;
    const command = [...agentCommand({ flag }), 'launch', '--', 'helper', installation()];
    const link = `/tmp/lockstep-helper-${process.geteuid?.()}-${shortName(context + command.join())}`;
    return { command, context, link };
  } catch {
    return null;
  }
}

/** Changes when the agent or its Node is replaced. */
export function installation(): string {
  const files = [__dirname, ...agentCommand({ flag: undefined })];
  return files
    .map((file) => statSync(file, { bigint: true }))
    .map(({ ino, ctimeNs }) => `${ino.toString(36)}-${ctimeNs.toString(36)}`)
    .join('.');
}

export interface Helper {
  pid: number;
  /** Its folder in /proc, held open, so that a later process with the same pid cannot take its place. */
  folder: string;
}

/** Null unless the link names a process that runs the helper's command in the caller's own context. */
export function findHelper({ command, context, link }: Address): Helper | null {
  let held: number | undefined;
  try {
    const pid = Number(readlinkSync(link));
    held = openSync(`/proc/${pid}`, constants.O_RDONLY | constants.O_DIRECTORY);
    const folder = `/proc/self/fd/${held}`;
    if (
      contextOf(folder) === context &&
      readFileSync(`${folder}/cmdline`, 'utf8') === `${command.join('\0')}\0`
    )
      return { pid, folder };
  } catch {
    // There is none, it has ended, or it is another account's.
  }
  if (held !== undefined) closeSync(held);
  return null;
}

/** All that decides what a process sees and may do. With other limits, even a search for protected files could fail. */
function contextOf(folder: string): string {
  const text = (name: string): string => readFileSync(`${folder}/${name}`, 'utf8');
  const namespace = (name: string): string => readlinkSync(`${folder}/ns/${name}`);
  const root = statSync(`${folder}/root`);
  return [
    ...(text('status').match(/^(Uid|Gid|Groups|Umask|Cap\w+|NoNewPrivs|Seccomp\w*):.*/gm) ?? []),
    ...['user', 'mnt', 'pid', 'net'].map(namespace),
    `${root.dev}:${root.ino}`,
    text('limits'),
    // A kernel may have none of these.
    ifPresent(() => namespace('time')),
    ifPresent(() => text('cgroup')),
    ifPresent(() => text('attr/current')),
  ].join('\n');
}

function ifPresent(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

/** FNV-1a. Two texts with one name would only take each other's link. */
function shortName(text: string): string {
  let hash = 0x811c_9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x0100_0193);
  return (hash >>> 0).toString(36);
}
