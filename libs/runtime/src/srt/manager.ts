// The adapter round srt (@anthropic-ai/sandbox-runtime), whose SandboxManager is one to a process. Only this folder loads
// srt or works round it. workarounds.test.ts shows, against the real srt, that each workaround is needed and fits.
import type { SandboxAskCallback } from '@anthropic-ai/sandbox-runtime';
import { lineOf, type Endpoint } from '@lockstep/settings';
import { withBridge } from './bridge.js';
import { withPinnedPrograms, type SrtConfig } from './config.js';
import { keepWritable, protectKernelSettings, withoutMatchedLinks, withoutMount } from './mounts.js';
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
  config: SrtConfig;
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
  /** Asked about each host that neither list names. It gives the reason to refuse it, or null to let it through. */
  whyRefused?: (endpoint: Endpoint) => Promise<string | null>;
}

let inUse = false;

export function loadSrt(): Promise<typeof import('@anthropic-ai/sandbox-runtime')> {
  return import('@anthropic-ai/sandbox-runtime');
}

export async function startManager(setup: Setup): Promise<Manager> {
  if (inUse) throw new Error('this process already runs a sandbox');
  const { SandboxManager: srt, SandboxRuntimeConfigSchema } = await loadSrt();
  // The library checks nothing itself, and without `allowedDomains` it would leave the network open.
  const checked = (candidate: SrtConfig): SrtConfig => {
    const issue = SandboxRuntimeConfigSchema.safeParse(candidate).error?.issues[0];
    if (issue) throw new Error(`srt refuses ${issue.path.join('.')}: ${issue.message}`);
    return candidate;
  };
  const config = checked(withPinnedPrograms(setup.config, setup.programs));
  const { linux } = setup.programs;
  const { whyRefused } = setup;
  const ask: SandboxAskCallback | undefined =
    whyRefused &&
    (async ({ host, port = 0 }) => {
      const reason = await whyRefused({ host, port });
      return reason === null || { allow: false, reason };
    });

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
    // `true` stands in for the host's `socat` until `updateConfig` puts the real one back, for use inside the sandbox.
    const bridge = await withBridge(() =>
      withoutSignalHandlers(() => srt.initialize({ ...config, socatPath: linux?.true }, ask)),
    );
    undo.push(() => bridge.close());
    if (linux) {
      const expand = (): string[] => srt.getFsReadConfig().allowWithinDeny ?? [];
      config.filesystem = keepWritable(withoutMatchedLinks(config.filesystem, expand));
    }
    srt.updateConfig(config);
    const store = srt.getSandboxViolationStore();
    store.clear();
    undo.push(
      store.subscribe((violations) => {
        const blocked = blockedHostIn(violations.at(-1)?.line ?? '');
        if (blocked) setup.onBlocked?.(blocked);
      }),
    );
    // Not bash: it reads ~/.bashrc when its input is a socket.
    const whole = await srt.wrapWithSandbox(`. ${lineOf([setup.script])}`, SHELL);
    const wrapped = (setup.spared ?? []).reduce(withoutMount, whole);
    const updateDomains = ({ allowedDomains, deniedDomains }: Domains): void =>
      srt.updateConfig(checked({ ...config, network: { ...config.network, allowedDomains, deniedDomains } }));
    return {
      wrapped: linux && process.getuid?.() === 0 ? protectKernelSettings(wrapped) : wrapped,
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

/** srt reports a refused connection only as a line of text. */
function blockedHostIn(line: string): BlockedHost | null {
  const [, host, port, reason] = /^deny network-outbound (.+?):(\d+) \((.*)\)$/.exec(line) ?? [];
  return host && reason ? { host, port: Number(port), reason } : null;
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

/** Returns a function that puts the old values back. */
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
