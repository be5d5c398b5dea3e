import { rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { makeFolder, readJson, writeAtomic } from '@lockstep/disk';
import {
  Client,
  dataFolder,
  LOCAL_ACCESS_FILE,
  localAccessSchema,
  readAuthority,
  serverUrl,
  type Connection,
} from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import * as z from 'zod';

const DEFAULT_URL = 'http://127.0.0.1:7420';

/**
 * The server to talk to: from the environment, else the saved login, else a server that this account runs.
 * A stored token is sent only to the server that it was stored for.
 */
export function connection(): Connection {
  const { LOCKSTEP_URL, LOCKSTEP_TOKEN, LOCKSTEP_CA } = process.env;
  const asked = LOCKSTEP_URL ? serverUrl(LOCKSTEP_URL) : undefined;
  const known = [readLogin(), localServer()].find((each) => each && (!asked || sameAddress(each.url, asked)));
  const token = LOCKSTEP_TOKEN?.trim() || known?.token;
  if (!token) {
    throw new CommandError(
      'not-logged-in',
      `${asked ? `No token is known for ${asked}` : 'No server is running under this account'}. Run "lockstep login URL", set LOCKSTEP_URL and LOCKSTEP_TOKEN, or start one with "lockstep serve".`,
    );
  }
  const ca = LOCKSTEP_CA ? readAuthority(LOCKSTEP_CA) : known?.ca;
  return { url: asked ?? known?.url ?? DEFAULT_URL, token, ca };
}

export function connect(): Client {
  return new Client(connection());
}

function localServer(): Connection | null {
  const stored = readJson(join(dataFolder(process.env), LOCAL_ACCESS_FILE), localAccessSchema);
  return stored.state === 'read' ? { ...stored.value, ca: stored.value.certificate } : null;
}

function sameAddress(a: string, b: string): boolean {
  const spell = (url: string): string => url.replace('//localhost', '//127.0.0.1');
  return spell(a) === spell(b);
}

const loginSchema = z.object({
  format: z.literal(1),
  url: z.string(),
  token: z.string(),
  ca: z.string().optional(),
});
export type Login = z.infer<typeof loginSchema>;

export function loginFile(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'lockstep', 'login.json');
}

export function readLogin(): Login | null {
  const stored = readJson(loginFile(), loginSchema);
  if (stored.state === 'read') return stored.value;
  if (stored.state !== 'invalid') return null;
  throw new CommandError('bad-login', `${loginFile()} is damaged: ${stored.reason}. Run: lockstep login URL`);
}

export function saveLogin(login: Login): void {
  makeFolder(dirname(loginFile()), 0o700);
  writeAtomic(loginFile(), `${JSON.stringify(login, null, 2)}\n`, 0o600);
}

export function forgetLogin(): void {
  rmSync(loginFile(), { force: true });
}
