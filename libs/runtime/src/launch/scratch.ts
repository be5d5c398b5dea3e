// One launch's private folder, and the rules that the sandbox needs for its own parts.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Programs } from '../host/programs.js';
import { realLocation } from '../host/paths.js';
import { literal, type SrtConfig } from '../srt/config.js';

/** The descriptors that the entry script inherits beside the standard three. */
export const FD = { ready: 3, lifeline: 4, stderr: 5 } as const;

export interface Scratch {
  folder: string;
  /** Read-only inside: the entry script and the proxy's socket. */
  control: string;
  script: string;
  canary: string;
  /** The command's `TMPDIR`. */
  temporary: string;
}

export function makeScratch(): Scratch {
  const folder = makeFolder();
  const control = join(folder, 'run');
  const temporary = join(folder, 'tmp');
  const canary = join(control, 'canary');
  mkdirSync(control);
  mkdirSync(temporary);
  writeFileSync(canary, 'hidden from the sandbox\n');
  return { folder, control, temporary, canary, script: join(control, 'entry') };
}

/** `/tmp` comes first: a socket's path must be short, and srt puts it in a shell command unquoted. */
function makeFolder(): string {
  try {
    return mkdtempSync(join(realLocation('/tmp'), 'lockstep-run-'));
  } catch (error) {
    const fallback = realLocation(tmpdir());
    if (!/^[\w./-]{1,40}$/.test(fallback)) throw error;
    return mkdtempSync(join(fallback, 'lockstep-run-'));
  }
}

export function withOwnRules(config: SrtConfig, scratch: Scratch, programs: Programs): SrtConfig {
  const { denyRead, allowRead = [], allowWrite, denyWrite } = config.filesystem;
  const inside = programs.linux ? [programs.linux.seccomp, programs.linux.socat] : [];
  return {
    ...config,
    filesystem: {
      denyRead: [...denyRead, literal(scratch.canary)],
      allowRead: [...allowRead, ...[scratch.control, ...inside].map(literal)],
      // `withPrivateTmp` needs this to be mounted first, and srt mounts literal entries after the others.
      allowWrite: [scratch.temporary, ...allowWrite],
      denyWrite: [...denyWrite, ...[scratch.control, programs.install].map(literal)],
    },
  };
}
