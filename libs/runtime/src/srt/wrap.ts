// Has srt (@anthropic-ai/sandbox-runtime) write the command line of one sandbox. srt's manager is one to a process, and
// is put away again before this returns, so the line can be run by another process. Only this folder loads srt or works
// round it. workarounds.test.ts shows, against the real srt, that each workaround is needed and fits.
import type { ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lineOf } from '@lockstep/settings';
import { statsOf } from '../host/paths.js';
import { SHELL, SYSTEM_PATH, type Programs } from '../host/programs.js';
import { checked, setEnvironment, withPinnedPrograms, type SrtConfig } from './config.js';
import { keepWritable, protectKernelSettings, withoutMatchedLinks, withoutMount } from './mounts.js';

/** On Linux, srt's relays listen on these inside the sandbox. */
const RELAY_PORTS = { http: 3128, socks: 1080 };

export interface WrapSetup {
  config: SrtConfig;
  programs: Programs;
  script: string;
  home: string;
  /** For the files that the line refers to. The command must not be able to write it. */
  scratch: string;
  /** The command's `TMPDIR`. */
  temporary: string;
  /** Where the sandbox's proxy listens: a Unix socket on Linux, and a port of the loopback on macOS. */
  proxy: string | number;
  /** Paths that srt would protect by itself, and is not to. */
  spared?: readonly string[];
}

export interface Wrapped {
  /** A shell command that runs the script in the sandbox. */
  line: string;
  /** What the proxy must ask of each connection. Only this sandbox is told it. */
  password: string;
  /** Missing paths that bubblewrap will make, empty, to mount on. */
  mountPoints: string[];
}

let inUse = false;

/** Works from this process's folder, as srt requires, and for one sandbox at a time. */
export async function wrap(setup: WrapSetup): Promise<Wrapped> {
  const { SandboxManager: srt, SandboxRuntimeConfigSchema } = await import('@anthropic-ai/sandbox-runtime');
  const { linux } = setup.programs;
  // Given the port of a proxy, srt starts none of its own.
  const port = typeof setup.proxy === 'number' ? setup.proxy : RELAY_PORTS.http;
  const network = { ...setup.config.network, httpProxyPort: port, socksProxyPort: port };
  const pinned = withPinnedPrograms({ ...setup.config, network }, setup.programs);
  const config = checked(SandboxRuntimeConfigSchema, pinned);
  const password = randomBytes(16).toString('hex');
  const login = await loginVariables(password, linux ? RELAY_PORTS : { http: port, socks: port });
  const own = mkdtempSync(join(setup.scratch, 'srt-'));

  if (inUse) throw new Error('this process is already building a sandbox');
  inUse = true;
  // srt finds `which` on PATH and home through HOME, and the caller may have pointed either at the project.
  const restore = setEnvironment({
    PATH: SYSTEM_PATH,
    HOME: setup.home,
    TMPDIR: own,
    CLAUDE_CODE_TMPDIR: setup.temporary,
  });
  try {
    // `true` stands in for the host's `socat` until `updateConfig` puts the real one back, for use inside the sandbox.
    await withoutBridge(() =>
      withoutSignalHandlers(() => srt.initialize({ ...config, socatPath: linux?.true })),
    );
    if (linux) {
      const expand = (): string[] => srt.getFsReadConfig().allowWithinDeny ?? [];
      config.filesystem = keepWritable(withoutMatchedLinks(config.filesystem, expand));
    }
    srt.updateConfig(config);
    const script = `. ${lineOf([setup.script])}`;
    const command = `${lineOf(['export', ...login])}; ${script}`;
    // Not bash: it reads ~/.bashrc when its input is a socket.
    const whole = await srt.wrapWithSandbox(command, SHELL, undefined, undefined, { commandId: script });
    if (!linux) return { line: whole, password, mountPoints: [] };
    const bridged = whole.replaceAll(srt.getLinuxHttpSocketPath() ?? own, String(setup.proxy));
    const { line, mountPoints } = withOwnFiles((setup.spared ?? []).reduce(withoutMount, bridged), own);
    return { line: process.getuid?.() === 0 ? protectKernelSettings(line) : line, password, mountPoints };
  } finally {
    await srt.reset().finally(() => {
      restore();
      inUse = false;
    });
  }
}

/** srt gives a password only for its own proxy. These are the `NAME=value` that it would then have set otherwise. */
async function loginVariables(password: string, { http, socks }: typeof RELAY_PORTS): Promise<string[]> {
  const { generateProxyEnvVars } =
    await import('@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js');
  const without = generateProxyEnvVars(http, socks, undefined, undefined, true);
  return generateProxyEnvVars(http, socks, undefined, password, true).filter(
    (each) => !without.includes(each),
  );
}

/** A path that srt covers with nothing: in its command line, where it may be quoted, and in its file of arguments. */
const COVERED = / --ro-bind (?:\/dev\/null|\S+\/srt-\w+\/empty) ((?:[^\s'"]|'[^']*'|"'")+)(?= )/g;
const COVERED_IN_FILE = /--ro-bind\0(?:\/dev\/null|[^\0]+\/srt-\w+\/empty)\0([^\0]+)/g;

/**
 * When it is reset, srt removes an empty folder that it mounts, and closes the file that takes the mounts of a line
 * which would be too long. The line gets lasting ones in `folder`.
 */
function withOwnFiles(line: string, folder: string): Pick<Wrapped, 'line' | 'mountPoints'> {
  const [empty, file] = [join(folder, 'empty'), join(folder, 'mounts')];
  mkdirSync(empty, 0o700);
  const withEmpty = (text: string): string =>
    text.replaceAll(new RegExp(`${folder.replaceAll('.', '\\.')}/claude-empty-\\w+`, 'g'), empty);
  const missing = (paths: string[]): string[] => paths.filter((path) => !statsOf(path));

  const [, open] = /^\/bin\/sh -c '[^']*' srt-args (\/proc\/\d+\/fd\/\d+) /.exec(line) ?? [];
  if (open) {
    const mounts = withEmpty(readFileSync(open, 'utf8'));
    writeFileSync(file, mounts, { mode: 0o400 });
    const paths = [...mounts.matchAll(COVERED_IN_FILE)].map(([, path = '']) => path);
    return { line: line.replace(open, file), mountPoints: missing(paths) };
  }
  const lasting = withEmpty(line);
  const paths = [...lasting.matchAll(COVERED)].map(([, word = '']) =>
    word.replace(/'([^']*)'|"(')"/g, '$1$2'),
  );
  return { line: lasting, mountPoints: missing(paths) };
}

/**
 * srt would run `socat` between the sandbox's socket and the proxy. That dies of the Ctrl-C meant for the command,
 * outlives a killed launcher, and is given up on when a busy machine starts it slowly. So an empty file stands where
 * srt waits for the socket. Should srt ever ask in another way, `initialize` fails.
 */
async function withoutBridge(initialize: () => Promise<void>): Promise<void> {
  // A child is announced before its arguments are set.
  const onSpawn = (message: unknown): void =>
    queueMicrotask(() => {
      const args = (message as { process: Partial<ChildProcess> }).process.spawnargs?.join(' ') ?? '';
      const [, path] = / UNIX-LISTEN:([^,]+),\S* TCP:localhost:\d+/.exec(args) ?? [];
      try {
        if (path) writeFileSync(path, '', { flag: 'wx' });
      } catch {
        // srt reports a socket that never appeared.
      }
    });
  subscribe('child_process', onSpawn);
  await initialize().finally(() => unsubscribe('child_process', onSpawn));
}

/** srt's handlers of SIGINT and SIGTERM would reset it in the middle of its work. */
async function withoutSignalHandlers(initialize: () => Promise<void>): Promise<void> {
  const signals = ['SIGINT', 'SIGTERM'] as const;
  const before = new Set(signals.flatMap((signal) => process.listeners(signal)));
  try {
    await initialize();
  } finally {
    for (const signal of signals) {
      for (const listener of process.listeners(signal))
        if (!before.has(listener)) process.off(signal, listener);
    }
  }
}
