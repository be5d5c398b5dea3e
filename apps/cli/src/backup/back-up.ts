import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { relayedCode } from '@lockstep/model';
import {
  backupRoutes,
  dataFolder,
  isLoopback,
  MASTER_KEY_FILE,
  send,
  type ApiError,
  type Connection,
  type Deliver,
} from '@lockstep/protocol';
import { answer, CommandError, plain, usageError, wantsJson } from '@lockstep/terminal';
import type { Command } from 'commander';
import { deliver } from '../output.js';
import { connection } from '../session/connect.js';
import { backupPassphrase, maintain } from './maintain.js';

const LONGEST_MS = 6 * 3_600_000;
const MAX_PROBLEM_BYTES = 64 * 1024;

interface BackupFlags {
  out: string;
  direct?: true;
  passphraseFile?: string;
}

export async function backUp({ out, direct, passphraseFile }: BackupFlags, command: Command): Promise<void> {
  const file = out === '-' ? undefined : out;
  if (file === undefined && (wantsJson(command) || process.stdout.isTTY))
    throw usageError(
      'A backup is binary: with --out -, leave out --json and send stdout to a file or a pipe.',
    );
  const server = direct || process.env.DATABASE_URL ? null : knownServer();
  const keyFile = generatedKeyFile(server);
  const offer =
    keyFile && process.stdout.isTTY && !wantsJson(command)
      ? `A restore needs the master key in ${plain(keyFile)}. With a passphrase, the backup holds that key and outlives this machine.\nPress Enter for none, if you keep a copy of the key elsewhere.`
      : undefined;
  const passphrase = await backupPassphrase(passphraseFile).optional(offer);
  const write: Deliver = (bytes) => deliver(bytes, file, { mode: 0o600, durable: true });
  const save: Deliver = passphrase
    ? (bytes) => maintain((each) => each.addMasterKey(bytes, passphrase, write))
    : write;
  await (server ? download(server, save) : maintain((each) => each.backUp(save)));
  if (file === undefined) return;
  const source =
    server?.url ?? (process.env.DATABASE_URL ? 'the database at DATABASE_URL' : 'the data folder');
  const holdsMasterKey = passphrase !== undefined;
  answer(
    command,
    { file, source, holdsMasterKey },
    () => `Backed up ${plain(source)} to ${plain(file)}.\n${whatOpensIt(holdsMasterKey, keyFile)}`,
  );
}

/** The master key's file, if the server runs here and made its own key, of which nobody may have a copy. */
function generatedKeyFile(server: Connection | null): string | undefined {
  const file = join(dataFolder(process.env), MASTER_KEY_FILE);
  const isHere = !server || isLoopback(new URL(server.url).hostname);
  return isHere && !process.env.LOCKSTEP_MASTER_KEY && existsSync(file) ? file : undefined;
}

function whatOpensIt(holdsMasterKey: boolean, keyFile: string | undefined): string {
  if (holdsMasterKey) return 'It is encrypted. Its passphrase opens it, and so does the master key.';
  const advice = keyFile
    ? `That key is in ${plain(keyFile)}. Copy it off this machine, or back up with --passphrase-file so that the backup holds it.`
    : 'Keep a copy of the key somewhere else.';
  return `It is encrypted under the master key, which it does not hold, and cannot be restored without it. ${advice}`;
}

function knownServer(): Connection | null {
  try {
    return connection();
  } catch (error) {
    if (!process.env.LOCKSTEP_URL && (error as CommandError).code === 'not-logged-in') return null;
    throw error;
  }
}

async function download({ url, token, ca }: Connection, save: Deliver): Promise<void> {
  const { method, path } = backupRoutes.take;
  const { status, text } = await send({
    method,
    url: new URL(url.replace(/\/$/, '') + path),
    headers: { authorization: `Bearer ${token}` },
    body: undefined,
    ca,
    maxBytes: MAX_PROBLEM_BYTES,
    timeoutMs: LONGEST_MS,
    signal: undefined,
    take: (bytes) => save(gzipOnly(bytes)),
  }).catch((error: ApiError) => {
    throw error.cause instanceof CommandError ? error.cause : error;
  });
  if (status !== 200) throw refusalOf(status, text);
}

/** A sign-in page from a proxy must not replace yesterday's backup. */
async function* gzipOnly(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let isGzip = false;
  for await (const chunk of bytes) {
    if (!(isGzip ||= chunk[0] === 0x1f)) break;
    yield chunk;
  }
  if (!isGzip) throw new CommandError('not-a-backup', "The reply is no backup. Check the server's address.");
}

function refusalOf(status: number, text: string): CommandError {
  try {
    const { code, detail } = JSON.parse(text) as Record<string, unknown>;
    if (typeof code === 'string' && typeof detail === 'string')
      return new CommandError(relayedCode(code), detail);
  } catch {
    // A proxy's own page.
  }
  return new CommandError('bad-reply', `The server answered HTTP ${status}.`);
}
