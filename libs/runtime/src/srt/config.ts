// srt's configuration, for the rest of the runtime to build without importing srt.
import { join } from 'node:path';
import type {
  FilesystemConfig,
  FilesystemPathEntry,
  SandboxRuntimeConfig,
  SandboxRuntimeConfigSchema,
} from '@anthropic-ai/sandbox-runtime';
import { hasGlob } from '@lockstep/settings';
import type { Programs } from '../host/programs.js';

export type SrtConfig = SandboxRuntimeConfig;
export type FilesystemRules = FilesystemConfig;

export interface Domains {
  allowedDomains: string[];
  deniedDomains: string[];
}

/** The library checks nothing itself, and without `allowedDomains` it would leave the network open. */
export function checked(schema: typeof SandboxRuntimeConfigSchema, config: SrtConfig): SrtConfig {
  const issue = schema.safeParse(config).error?.issues[0];
  if (issue) throw new Error(`srt refuses ${issue.path.join('.')}: ${issue.message}`);
  return config;
}

/** An entry in which `*` and `[` are part of the name. */
export function literal(path: string): FilesystemPathEntry {
  return { path, literal: true };
}

/** The entries that name one path each. */
export function plainPaths(entries: readonly FilesystemPathEntry[]): string[] {
  return entries.flatMap((entry) =>
    typeof entry !== 'string' ? [entry.path] : hasGlob(entry) ? [] : [entry],
  );
}

/** srt would look for programs on `PATH`, and for its own helpers beside its code, where a bundle has none. */
export function withPinnedPrograms(config: SrtConfig, { install, linux }: Programs): SrtConfig {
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

/** Some of srt's settings are variables of its process. Returns a function that puts the old values back. */
export function setEnvironment(values: Record<string, string>): () => void {
  const before = Object.keys(values).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, values);
  return () => {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
}
