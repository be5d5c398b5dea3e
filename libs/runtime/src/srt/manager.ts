// srt's SandboxManager, which is one to a process, kept from the caller's environment and signal handlers.
import { join } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { lineOf } from '@lockstep/settings';
import { withBridge } from './bridge.js';
import { forMounts } from './mounts.js';
import { SHELL, SYSTEM_PATH, type Programs } from '../host/programs.js';

export interface Domains {
  allowedDomains: string[];
  deniedDomains: string[];
}

export interface BlockedHost {
  host: string;
  port: number;
  /** srt's words, such as "host is not on the allow list". */
  reason: string;
}

export interface Manager {
  /** A shell command that runs the script in the sandbox. */
  wrapped: string;
  updateDomains(domains: Domains): void;
  close(): Promise<void>;
}

interface Setup {
  config: SandboxRuntimeConfig;
  programs: Programs;
  script: string;
  home: string;
  /** For srt's sockets. */
  scratch: string;
  /** The command's `TMPDIR`. */
  temporary: string;
  /** Paths that srt would protect by itself, and is not to. */
  spared?: readonly string[];
  onBlocked?: (blocked: BlockedHost) => void;
}

let inUse = false;

export function loadSrt(): Promise<typeof import('@anthropic-ai/sandbox-runtime')> {
  return import('@anthropic-ai/sandbox-runtime');
}

export async function startManager(setup: Setup): Promise<Manager> {
  if (inUse) throw new Error('this process already runs a sandbox');
  const { SandboxManager: srt, SandboxRuntimeConfigSchema } = await loadSrt();
  // The library checks nothing itself, and without `allowedDomains` it would leave the network open.
  const checked = (candidate: SandboxRuntimeConfig): SandboxRuntimeConfig => {
    const issue = SandboxRuntimeConfigSchema.safeParse(candidate).error?.issues[0];
    if (issue) throw new Error(`srt refuses ${issue.path.join('.')}: ${issue.message}`);
    return candidate;
  };
  const config = checked(pinned(setup.config, setup.programs));
  const { linux } = setup.programs;

  inUse = true;
  const undo: (() => void)[] = [];
  const close = async (): Promise<void> => {
    undo.forEach((step) => step());
    await srt.reset();
    inUse = false;
  };
  // srt finds `which` on PATH and home through HOME, and the caller may have pointed either at the project.
  const restore = setEnvironment({
    PATH: SYSTEM_PATH,
    HOME: setup.home,
    TMPDIR: setup.scratch,
    CLAUDE_CODE_TMPDIR: setup.temporary,
  });
  try {
    const bridge = await withBridge(() =>
      withoutSignalHandlers(() => srt.initialize({ ...config, socatPath: linux?.true })),
    );
    undo.push(() => bridge.close());
    if (linux)
      config.filesystem = forMounts(config.filesystem, () => srt.getFsReadConfig().allowWithinDeny ?? []);
    srt.updateConfig(config);
    const store = srt.getSandboxViolationStore();
    store.clear();
    undo.push(
      store.subscribe((violations) => {
        const line = violations.at(-1)?.line ?? '';
        const [, host, port, reason] = /^deny network-outbound (.+?):(\d+) \((.*)\)$/.exec(line) ?? [];
        if (host && reason) setup.onBlocked?.({ host, port: Number(port), reason });
      }),
    );
    // Not bash: it reads ~/.bashrc when its input is a socket.
    const whole = await srt.wrapWithSandbox(`. ${lineOf([setup.script])}`, SHELL);
    const wrapped = (setup.spared ?? []).reduce(withoutMount, whole);
    const updateDomains = ({ allowedDomains, deniedDomains }: Domains): void =>
      srt.updateConfig(checked({ ...config, network: { ...config.network, allowedDomains, deniedDomains } }));
    return {
      wrapped: linux && process.getuid?.() === 0 ? sealKernel(wrapped) : wrapped,
      updateDomains,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  } finally {
    restore();
  }
}

function pinned(config: SandboxRuntimeConfig, { install, linux }: Programs): SandboxRuntimeConfig {
  return {
    ...config,
    javaAgentJarPath: join(install, 'vendor/java-proxy-agent/srt-proxy-agent.jar'),
    ...(linux && {
      bwrapPath: linux.bwrap,
      socatPath: linux.socat,
      ripgrep: { command: linux.rg },
      seccomp: { applyPath: linux.seccomp },
    }),
  };
}

/**
 * Root owns the kernel's settings even in a user namespace, and through `kernel.core_pattern` could run a program on the
 * host. srt mounts /proc after every rule that it takes, so the cover goes into its command line.
 */
function sealKernel(wrapped: string): string {
  const end = wrapped.lastIndexOf(` -- ${SHELL} -c `);
  if (end < 0) throw new Error("srt's command line has an unknown form");
  const cover = ' --ro-bind /proc/sys /proc/sys --ro-bind-try /proc/sysrq-trigger /proc/sysrq-trigger';
  return wrapped.slice(0, end) + cover + wrapped.slice(end);
}

/** srt has no setting for this. Where the mount is not found in its command line, it stays, which is the safe side. */
function withoutMount(wrapped: string, path: string): string {
  const word = /^[\w./:=@+,-]+$/.test(path) ? path : `'${path.replaceAll("'", `'"'"'`)}'`;
  return ['/dev/null', word].reduce(
    (rest, source) => rest.replaceAll(` --ro-bind ${source} ${word} --`, ' --'),
    wrapped,
  );
}

/** On SIGINT and SIGTERM srt would stop its proxy and lift its mounts, under a command that may live on. */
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

function setEnvironment(values: Record<string, string>): () => void {
  const before = Object.keys(values).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, values);
  return () => {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
}
