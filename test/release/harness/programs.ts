// Drives one build of the programs, released or today's, through its command lines alone.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { run, start, type Result } from '../../support/programs.js';
import type { Clock } from './clock.js';

/** Every recording is sealed under these. They protect nothing. */
export const TEST_MASTER_KEY = Buffer.from('TEST ONLY: a public master key..').toString('base64');
export const TEST_ADMIN_TOKEN = 'TEST-ONLY-admin-token-of-the-pinned-releases';

/** A checkout with its programs built, and the time that they see. */
export interface Build {
  folder: string;
  clock: Clock;
}

export interface Server {
  url: string;
  stop(): Promise<unknown>;
}

export type Variables = Record<string, string | undefined>;

export async function serve({ folder, clock }: Build, variables: Variables): Promise<Server> {
  const running = start(process.execPath, [join(folder, 'bin/lockstep.js'), 'serve'], {
    env: {
      ...clock.env,
      LOCKSTEP_PORT: '0',
      LOCKSTEP_MASTER_KEY: TEST_MASTER_KEY,
      LOCKSTEP_NEXT_MASTER_KEY: Buffer.alloc(32).toString('base64'),
      LOCKSTEP_ADMIN_TOKEN: TEST_ADMIN_TOKEN,
      ...variables,
    },
  });
  const [line] = await running.prints(/^\{.*"msg":"listening"\}$/m);
  return { url: JSON.parse(line).url, stop: () => running.stop() };
}

/** Splits a command line at spaces. Double quotes keep words together. */
const wordsOf = (line: string) => line.match(/"[^"]*"|\S+/g)!.map((word) => word.replace(/^"(.*)"$/, '$1'));

/** Runs `lockstep LINE` in the folder `cwd`, as the administrator unless `variables` name another token. */
export function lockstep({ folder, clock }: Build, cwd: string, line: string, variables: Variables = {}) {
  const token = variables.LOCKSTEP_URL && TEST_ADMIN_TOKEN;
  return run(process.execPath, [join(folder, 'bin/lockstep.js'), ...wordsOf(line)], {
    cwd,
    env: { ...clock.env, LOCKSTEP_MASTER_KEY: TEST_MASTER_KEY, LOCKSTEP_TOKEN: token, ...variables },
  }).then((result) => Object.assign(result, { line: `lockstep ${line}` }));
}

/** Runs `lockstep-agent --root ROOT LINE`. */
export function agent({ folder, clock }: Build, root: string, line: string) {
  const args = [join(folder, 'bin/lockstep-agent.cjs'), '--root', root, ...wordsOf(line)];
  return run(process.execPath, args, { cwd: root, env: clock.env }).then((result) =>
    Object.assign(result, { line: `lockstep-agent ${line}` }),
  );
}

/** What a command printed under `--json`. It must not be an error, though the exit code may be 1 for a verdict. */
export async function answerOf(command: Promise<Result & { line: string }>): Promise<any> {
  const { line, stdout, stderr } = await command;
  if (stdout === '' || JSON.parse(stdout)?.error) throw new Error(`${line} failed:\n${stdout}${stderr}`);
  return JSON.parse(stdout);
}

export function write(path: string, content: string | Buffer | object): void {
  mkdirSync(dirname(path), { recursive: true });
  const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
  writeFileSync(path, isRaw ? content : `${JSON.stringify(content, null, 1)}\n`);
}

export const MANAGED_FILE = 'etc/claude-code/managed-settings.d/zz-lockstep.json';
export const CODEX_FILE = 'etc/codex/requirements.toml';
export const USER_SETTINGS = 'home/dev/.claude/settings.json';

/** Makes a machine for `--root`, with one account, one project and a client of a known version. */
export function newMachine(root: string, hostname: string): string {
  write(join(root, 'etc/hostname'), `${hostname}\n`);
  write(join(root, 'etc/passwd'), 'dev:x:41001:41001::/home/dev:/bin/sh\n');
  write(join(root, 'sys/class/dmi/id/product_serial'), `SERIAL-${hostname.toUpperCase()}\n`);
  write(join(root, 'home/dev/.claude.json'), {
    projects: { '/home/dev/app': { hasTrustDialogAccepted: true } },
  });
  write(join(root, 'home/dev/app/README'), '');
  write(join(root, 'home/dev/.local/share/claude/versions/2.1.358'), '');
  return root;
}
