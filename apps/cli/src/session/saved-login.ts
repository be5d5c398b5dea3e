import { rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { makeFolder, readJson, writeAtomic } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import * as z from 'zod';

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
