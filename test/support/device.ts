// A scratch machine for `lockstep-agent --root`.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CHECKOUT, scratch, start, type Options } from './programs.js';

export const MANAGED_FILE = '/etc/claude-code/managed-settings.d/zz-lockstep.json';
export const STATE_FOLDER = '/var/lib/lockstep';

export type ScratchDevice = ReturnType<typeof scratchDevice>;

/** `build` is the folder of another build to run, such as a release's. */
export function scratchDevice(hostname = 'laptop-1', build = CHECKOUT) {
  const folder = scratch();
  /** The host path of a path inside the device. */
  const path = (inside: string) => join(folder.path, inside);
  const write = (inside: string, content: unknown) => {
    mkdirSync(dirname(path(inside)), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(path(inside), isRaw ? content : JSON.stringify(content));
  };
  const startAgent = (args: string[], options?: Options) =>
    start(process.execPath, [join(build, 'bin/lockstep-agent.cjs'), '--root', folder.path, ...args], options);
  const agent = (args: string[], options?: Options) => startAgent(args, options).ended;
  write('/etc/hostname', `${hostname}\n`);

  return {
    root: folder.path,
    path,
    write,
    read: (inside: string) => readFileSync(path(inside), 'utf8'),
    /** The managed file, less the hooks for activity that the agent adds to every policy with a sandbox. */
    installed: () => withoutActivityHooks(readFileSync(path(MANAGED_FILE), 'utf8')),
    agent,
    startAgent,
    async enroll({ url, token }: { url: string; token: string }) {
      const result = await agent(['enroll', '--server', url, '--token', token, '--json']);
      if (result.code !== 0) throw new Error(`Enrolment failed: ${result.stdout}${result.stderr}`);
      return result.json;
    },
    remove: () => folder.remove(),
  };
}

/** Parses the text of a managed file. */
export function withoutActivityHooks(text: string): any {
  const { hooks = {}, ...settings } = JSON.parse(text);
  const others = Object.entries<any[]>(hooks)
    .map(
      ([event, groups]) =>
        [event, groups.filter(({ hooks }) => !hooks[0]?.command?.endsWith('/launcher/hook'))] as const,
    )
    .filter(([, groups]) => groups.length > 0);
  return others.length > 0 ? { ...settings, hooks: Object.fromEntries(others) } : settings;
}

/** The text of Codex's file, less the hooks for activity, which come last. */
export function withoutCodexHooks(text: string): string {
  return text.replace(/\n\[hooks\]\n[^]*/, '');
}
