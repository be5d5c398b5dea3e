// An enrolled scratch device with one developer, a project in their home, and a folder of secrets beside it.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, beforeEach } from 'vitest';
import { startAuthority } from '../support/authority.js';
import { developer, type Developer } from '../support/developer.js';
import { scratchDevice } from '../support/device.js';
import type { Options } from '../support/programs.js';

export const SECRET = 'the-secret-canary';
export const PUBLIC = 'the-public-canary';
export const PROJECT = '/home/dev/project';
export const USER_SETTINGS = '/home/dev/.claude/settings.json';

export const locked = ({ network = {}, filesystem = {}, ...rest }: Record<string, any> = {}) => ({
  sandbox: {
    enabled: true,
    failIfUnavailable: true,
    network: { allowManagedDomainsOnly: true, ...network },
    filesystem: { allowManagedReadPathsOnly: true, denyRead: ['~/secrets'], ...filesystem },
    ...rest,
  },
});

async function workstation(dev: Developer) {
  const authority = await startAuthority();
  const device = scratchDevice();
  device.write('/etc/passwd', `dev:x:${dev.uid}:${dev.gid}::/home/dev:/bin/sh\n`);
  device.write('/home/dev/secrets/key', SECRET);
  device.write('/home/dev/notes/public', PUBLIC);
  mkdirSync(device.path(PROJECT));
  const home = device.path('/home/dev');
  const project = device.path(PROJECT);
  dev.own(home);
  await device.enroll(authority);

  const start = (words: string[], options?: Options) =>
    dev.agent(['--root', device.root, 'run', '--', ...words], { cwd: project, ...options });
  return {
    ...device,
    dev,
    authority,
    home,
    project,
    start,
    /** Runs a shell script in the sandbox. */
    sh: (script: string, options?: Options) => start(['sh', '-c', script], options).ended,
    /** Runs a shell script as the developer, outside the sandbox. */
    async outside(script: string, cwd = project) {
      const result = await dev.start('sh', ['-ec', script], { cwd }).ended;
      if (result.code !== 0) throw new Error(`${script}: ${result.stderr}`);
      return result.stdout;
    },
    /** Writes a file that the developer owns. */
    save(inside: string, content: unknown) {
      device.write(inside, content);
      dev.own(home);
    },
    async publish(settings: any) {
      await authority.publish(settings);
      await device.agent(['sync']);
    },
  };
}

export type Workstation = Awaited<ReturnType<typeof workstation>>;

/** Gives each test in the file a new workstation. */
export function eachTestHasWorkstation(take: (made: Workstation) => void) {
  let dev: Developer;
  let made: Workstation;
  beforeAll(() => {
    dev = developer();
  });
  afterAll(() => dev.remove());
  beforeEach(async () => {
    made = await workstation(dev);
    take(made);
  });
  afterEach(async () => {
    await made.authority.stop();
    made.remove();
  });
}

/** The command lines of the processes that mention `text`. */
export function processesMentioning(text: string): string[] {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      return line.includes(text) ? [line] : [];
    } catch {
      return [];
    }
  });
}
