// The made-up machine as a plain folder on the host, for a system with no namespaces. The agent takes it for its
// `--root`. Only Lockstep's own scripts run in it, and every host is one canary on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { LockstepError, type JsonObject, type Platform } from '@lockstep/model';
import { realLocation, rulesFor, SYSTEM_PATH } from '@lockstep/runtime';
import { containsPath, mayOverlap } from '@lockstep/settings';
import { LAYOUT, type ClientFixture } from './fixture.js';
import { findSystemProgram, MAX_OUTPUT_CHARACTERS } from './namespace.js';
import { shellWords, type Plan, type Site } from './plan.js';
import { ScratchMachine } from './scratch-machine.js';

/** `run` keeps every command from writing it, whatever the policy says. */
const GUARDED = '/etc/passwd';

/** Any account can enter these. On macOS `TMPDIR` is closed to all but its owner. */
const OPEN_FOLDERS = ['/tmp', '/var/tmp', '/Users/Shared'];

interface Output {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export class HostMachine {
  readonly files: ScratchMachine;
  readonly site: Site;
  /** As an upstream proxy, the canary answers for every host that the sandbox lets through. */
  readonly proxy: string;
  canary = '';

  /** @param uid Who runs its programs. Null for the caller. */
  private constructor(
    parent: string,
    port: number,
    private readonly uid: number | null,
  ) {
    const curl = findSystemProgram('curl');
    this.files = new ScratchMachine(parent);
    const place = (path: string): string => join(this.files.root, path);
    const guarded = shellWords([place(GUARDED)]);
    this.proxy = `http://127.0.0.1:${port}`;
    this.site = {
      place,
      curl,
      whereabouts: `[ -s ${guarded} ] && (: >>${guarded}) 2>/dev/null && echo guard:open || echo guard:shut`,
      direct: `--connect-to ::127.0.0.1:${port}`,
    };
  }

  /** The machine lasts as long as `work`. */
  static async within<T>(
    parent: string,
    uid: number | null,
    work: (machine: HostMachine) => Promise<T>,
  ): Promise<T> {
    let machine: HostMachine | undefined;
    const server = createServer((_request, response) => response.end(machine?.canary));
    try {
      await once(server.listen(0, '127.0.0.1'), 'listening');
      machine = new HostMachine(parent, (server.address() as AddressInfo).port, uid);
      return await work(machine);
    } finally {
      server.close().closeAllConnections();
      machine?.files.remove();
    }
  }

  populate(fixture: ClientFixture, plan: Plan): void {
    const uid = this.uid ?? process.geteuid?.();
    const account = { path: GUARDED, content: `${LAYOUT.user}:x:${uid}:${uid}::${LAYOUT.home}:/bin/sh\n` };
    this.files.populate({ ...fixture, files: [...(fixture.files ?? []), account] }, plan);
    if (this.uid !== null) this.files.admit(this.uid);
    this.canary = plan.canary;
  }

  /** Runs a program in the project, with none of this process's environment but `PATH`. */
  async run(
    [program = '', ...args]: readonly string[],
    env: Record<string, string>,
    signal: AbortSignal,
  ): Promise<Output> {
    signal.throwIfAborted();
    const child = spawn(program, args, {
      ...(this.uid !== null && { uid: this.uid, gid: this.uid }),
      cwd: this.site.place(LAYOUT.project),
      env: { PATH: process.env.PATH ?? SYSTEM_PATH, HOME: this.site.place(LAYOUT.home), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text: string) => {
        seen[name] = (seen[name] + text).slice(0, MAX_OUTPUT_CHARACTERS);
      });
    }
    // A sandbox's janitor ends it and clears up once the agent that started it is gone.
    const stop = (): void => {
      if (child.pid && child.exitCode === null && child.signalCode === null)
        process.kill(-child.pid, 'SIGKILL');
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    };
    signal.addEventListener('abort', stop);
    await once(child, 'close').finally(() => signal.removeEventListener('abort', stop));
    signal.throwIfAborted();
    return { exitCode: child.exitCode ?? 128, ...seen };
  }
}

/**
 * A folder for the machine that no rule of the policy reaches. Under `--root` a rule also holds for the host's own
 * path, so a grant of /tmp would open every decoy in a machine there, and the proof would fail for no fault.
 */
export function parentFolderFor(settings: JsonObject, platform: Platform): string {
  const { home, project } = LAYOUT;
  const rules = rulesFor(settings, { platform, home, homes: [home], project, sources: [] });
  const grants = [...rules.allowRead, ...rules.allowWrite];
  const reaches = (folder: string): boolean =>
    [...grants, ...rules.denyRead, ...rules.denyWrite].some((rule) => {
      const path = realLocation(rule.path);
      // A rule for the whole disk means the same in the machine and round it.
      if (path === '/' || path.startsWith('/**/')) return false;
      if (!rule.glob) return containsPath(path, folder);
      return grants.includes(rule) && mayOverlap({ path, glob: true }, { path: folder, glob: false });
    });
  const folders = [...new Set(OPEN_FOLDERS.filter(existsSync).map(realLocation))];
  const free = folders.find((folder) => !reaches(folder));
  if (free) return free;
  throw new LockstepError(
    'invalid-fixture',
    'The policy has a rule for every temporary folder, so there is no place for decoys. Narrow the rule for /tmp or /var/tmp.',
  );
}
