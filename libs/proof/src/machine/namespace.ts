// Runs the launch script in fresh user, mount, network and pid namespaces, rooted at the scratch machine.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LockstepError } from '@lockstep/model';
import { isRunnable } from '@lockstep/runtime';
import { PROGRAM_FOLDERS } from './search-path.js';
import { LAUNCHED, type Launch } from './launch-script.js';
import { DRIVER_FOLDER, shellWords } from './plan.js';
import { HOST_PATHS, type ScratchMachine } from './scratch-machine.js';
import { answerPrompts } from './session.js';

/** Who root becomes on the host. The id is reserved, so no account or service shares it. */
export const UNPRIVILEGED_UID = 65_533;
export const MAX_OUTPUT_CHARACTERS = 4 << 20;
const SYSTEM_FOLDERS = [...PROGRAM_FOLDERS, '/usr/sbin', '/sbin'];

export interface NamespaceRequest {
  /** The host's files and folders that are mounted read-only, by their path inside. */
  mounts: Readonly<Record<string, string>>;
  machine: ScratchMachine;
  launch: Launch;
  signal: AbortSignal;
}

export interface Ending {
  exitCode: number;
  stdout: string;
  stderr: string;
  /** What the probes printed before the client started, with nothing in their way. */
  control: string;
  /** When the control probes ran. */
  controlledAt: Date;
}

/** Resolves only when every process in the namespace has ended. */
export async function runInNamespace(request: NamespaceRequest): Promise<Ending> {
  const { signal } = request;
  signal.throwIfAborted();
  const [program = '', ...args] = prepareCommand(request);
  const child = spawn(program, args, {
    cwd: '/',
    env: {},
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    detached: true,
  });
  answerPrompts(child.stdout, child.stdin);
  const seen = ['', '', '', ''];
  let controlledAt = new Date();
  child.stdio.forEach((stream, descriptor) => {
    if (descriptor === 0 || !stream || !('setEncoding' in stream)) return;
    stream.setEncoding('utf8').on('data', (text: string) => {
      if (descriptor === 3) controlledAt = new Date();
      seen[descriptor] = `${seen[descriptor]}${text}`.slice(0, MAX_OUTPUT_CHARACTERS);
    });
  });
  // The group holds the namespace's first process, whose end ends all the others.
  const stop = (): void => {
    if (child.pid && child.exitCode === null && child.signalCode === null)
      process.kill(-child.pid, 'SIGKILL');
  };
  signal.addEventListener('abort', stop);
  await once(child, 'close').finally(() => signal.removeEventListener('abort', stop));
  signal.throwIfAborted();
  const [, stdout = '', stderr = '', control = ''] = seen;
  if (!control.includes(LAUNCHED)) {
    throw new LockstepError(
      'no-namespace',
      `Cannot set up a private namespace (it takes unprivileged user namespaces): ${stderr.trim()}`,
    );
  }
  return { exitCode: child.exitCode ?? 128, stdout, stderr, control, controlledAt };
}

function prepareCommand({ mounts, machine, launch }: NamespaceRequest): string[] {
  const script = `${DRIVER_FOLDER}/launch`;
  machine.add({ path: script, content: launch.script });
  const sources = Object.entries(mounts).map(([path, source]) => ({ path, source: realpathSync(source) }));
  for (const { path, source } of sources)
    machine.add(statSync(source).isDirectory() ? { path, folder: true } : { path, content: '' });
  const bwrap = (root: string, binds: string[]): string[] =>
    [
      [findSystemProgram('bwrap'), '--unshare-user', '--unshare-net', '--unshare-pid', '--unshare-ipc'],
      ['--die-with-parent', '--uid', '0', '--gid', '0', '--cap-add', 'ALL'],
      ['--bind', root, '/', '--proc', '/proc', '--dev', '/dev', ...binds],
      HOST_PATHS.filter((path) => existsSync(path)).flatMap(hostMount),
      launch.programs.flatMap((name) => [
        '--ro-bind',
        findSystemProgram(name),
        `${DRIVER_FOLDER}/bin/${name}`,
      ]),
      ['/bin/sh', script],
    ].flat();
  if (process.getuid?.() !== 0)
    return bwrap(
      machine.root,
      sources.flatMap(({ path, source }) => ['--ro-bind', source, path]),
    );

  // Root gives up its rights first. The scratch machine and the host's files may lie in folders that the
  // unprivileged account cannot enter, so they are mounted under /tmp, for this process alone.
  const id = UNPRIVILEGED_UID;
  machine.giveTo(id);
  const mount = [findSystemProgram('mount'), '--no-mtab'];
  const steps = [
    ...sources.map(({ path, source }) => [...mount, '--bind', '-o', 'ro', source, join(machine.root, path)]),
    [...mount, '--rbind', machine.root, '/tmp'],
    [
      'exec',
      findSystemProgram('setpriv'),
      `--reuid=${id}`,
      `--regid=${id}`,
      '--clear-groups',
      ...bwrap('/tmp', []),
    ],
  ];
  const line = steps.map(shellWords).join(' && ');
  return [findSystemProgram('unshare'), '--mount', '--propagation', 'private', '/bin/sh', '-c', line];
}

/** A link into /usr stays a link, so that a rule on a path there covers both of its names. */
function hostMount(path: string): string[] {
  const real = realpathSync(path);
  return real !== path && real.startsWith('/usr/') ? ['--symlink', real, path] : ['--ro-bind', path, path];
}

/** Only in the system's folders: the namespace has no others, and root must not run what a user put on its path. */
export function findSystemProgram(name: string): string {
  const path = SYSTEM_FOLDERS.map((folder) => join(folder, name)).find(isRunnable);
  if (path) return path;
  throw new LockstepError('program-missing', `Running probes takes ${name}. Install it and try again.`);
}
