// Runs the pinned Codex CLI on a scratch machine, in private user, mount, network and pid namespaces.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const cpu = process.arch === 'arm64' ? 'aarch64' : 'x86_64';
const CODEX = here(
  `../pinned/node_modules/@openai/codex-linux-${process.arch}/vendor/${cpu}-unknown-linux-musl`,
);
if (!existsSync(CODEX)) throw new Error('The pinned Codex CLI is not installed. Run: npm run test:clients');

/** Codex refuses private and documentation addresses. This one is retired, and is the namespace's own loopback. */
const ADDRESS = '192.88.99.1';
const HOSTS = ['allowed.example.com', 'added.example.com', 'port.example.com'];

export interface Trial {
  /** By their paths on the scratch machine. The user's home is /home/dev. */
  files: Record<string, string>;
  /** Symbolic links, with their targets. */
  links?: Record<string, string>;
  /** Second mounts, each with the folder that it shows. */
  views?: Record<string, string>;
  /** The arguments of the model's `exec_command` calls. */
  calls: object[];
  args?: string[];
  /** Takes away the user namespaces that Codex's sandbox needs. */
  noSandbox?: boolean;
  /** The host's files and folders that are mounted read-only, by their path inside. */
  mounts?: Record<string, string>;
  /** Shell, as the user and outside the sandbox, before and after Codex. */
  before?: string;
  after?: string;
}

export async function driveCodex(trial: Trial) {
  const { files, links = {}, views = {}, mounts = {}, calls, args = [], noSandbox, before, after } = trial;
  const root = mkdtempSync(join(tmpdir(), 'lockstep-codex-'));
  const all = {
    '/etc/passwd': 'dev:x:1000:1000::/home/dev:/bin/sh\n',
    '/etc/hosts': `127.0.0.1 localhost scratch\n${ADDRESS} ${HOSTS.join(' ')}\n`,
    '/home/dev/project/README.md': '',
    ...(!('/home/dev/.codex' in links) && { '/home/dev/.codex/config.toml': '' }),
    '/tmp/.keep': '',
    '/driver/job.json': JSON.stringify({ calls, args, before, after }),
    ...files,
  };
  for (const [path, content] of Object.entries(all)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(root, path));
  const script = [
    `ip route add local ${ADDRESS} dev lo`,
    // The one that is left is for becoming the user.
    ...(noSandbox ? ['echo 1 > /proc/sys/user/max_user_namespaces'] : []),
    'exec /driver/node /driver/session.mjs',
  ];
  const lent = [
    ...['/usr', '/bin', '/sbin', '/lib', '/lib64'].filter(existsSync).map((path) => [path, path]),
    [CODEX, '/driver/codex'],
    [process.execPath, '/driver/node'],
    [here('session.mjs'), '/driver/session.mjs'],
    ...Object.entries(mounts).map(([inside, path]) => [path, inside]),
  ];
  const bwrap = [
    ['--unshare-user', '--unshare-net', '--unshare-pid', '--unshare-ipc', '--die-with-parent'],
    ['--unshare-uts', '--hostname', 'scratch'],
    ['--uid', '0', '--gid', '0', '--cap-add', 'ALL', '--bind', root, '/', '--proc', '/proc', '--dev', '/dev'],
    lent.flatMap((ends) => ['--ro-bind', ...ends]),
    Object.entries(views).flatMap(([view, folder]) => ['--bind', join(root, folder), view]),
    ['/bin/sh', '-ec', script.join('\n')],
  ].flat();
  try {
    const options = { env: { PATH: '/usr/bin:/bin:/usr/sbin:/sbin' }, timeout: 90_000 };
    const { stdout } = await promisify(execFile)('bwrap', bwrap, options);
    return JSON.parse(stdout) as {
      code: number;
      outputs: string[];
      log: string;
      advice: string[];
      after: string;
    };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
