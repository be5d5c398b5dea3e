import { createReadStream, statSync } from 'node:fs';
import { relayedCode } from '@lockstep/model';
import {
  backupRoutes,
  send,
  type ApiError,
  type BackupSummary,
  type Connection,
  type Maintenance,
  type RestoreOutcome,
} from '@lockstep/protocol';
import { answer, CommandError, count, plain, table, usageError, wantsJson } from '@lockstep/terminal';
import type { Command } from 'commander';
import * as z from 'zod';
import { deliver } from '../report/output.js';
import { connection } from '../session/connect.js';

const LONGEST_MS = 6 * 3_600_000;
const MAX_PROBLEM_BYTES = 64 * 1024;

type Save = (bytes: AsyncIterable<Buffer>) => Promise<void>;

export function addBackupCommands(program: Command): void {
  program
    .command('backup')
    .description('write one snapshot of the whole database; the server may keep running')
    .requiredOption('--out <file>', 'where to write it, or - for stdout')
    .option('--direct', 'read the data folder of a stopped server, whatever server is known')
    .action(backUp);

  program
    .command('restore')
    .description("load a backup into an empty database, named by the server's variables")
    .argument('[file]', 'the backup, or - for stdin')
    .option('--check', 'only check the file and the master key')
    .option('--external', 'record a restore made by other means, with the servers stopped')
    .option(
      '--taken-at <time>',
      'with --external: when that backup was taken, if a server has run on it since',
    )
    .action(restore);

  program
    .command('move')
    .description("copy a stopped server's embedded database to the empty PostgreSQL at DATABASE_URL")
    .action(async (_options: object, command: Command) => {
      const moved = await maintain((each) => each.move());
      answer(
        command,
        moved,
        () =>
          `Moved ${count(moved.rows, 'row')} to PostgreSQL. Start the server at its old address, with this DATABASE_URL and LOCKSTEP_MASTER_KEY.`,
      );
    });
}

async function backUp({ out, direct }: { out: string; direct?: true }, command: Command): Promise<void> {
  const file = out === '-' ? undefined : out;
  if (file === undefined && (wantsJson(command) || process.stdout.isTTY))
    throw usageError(
      'A backup is binary: with --out -, leave out --json and send stdout to a file or a pipe.',
    );
  const save: Save = (bytes) => deliver(bytes, file, { mode: 0o600, durable: true });
  const server = direct || process.env.DATABASE_URL ? null : knownServer();
  await (server ? download(server, save) : maintain((each) => each.backUp(save)));
  if (file === undefined) return;
  const source =
    server?.url ?? (process.env.DATABASE_URL ? 'the database at DATABASE_URL' : 'the data folder');
  answer(command, { file, source }, () =>
    [
      `Backed up ${plain(source)} to ${plain(file)}.`,
      'It does not hold the master key, and cannot be restored without it. Keep a copy of the key somewhere else.',
    ].join('\n'),
  );
}

function knownServer(): Connection | null {
  try {
    return connection();
  } catch (error) {
    if (!process.env.LOCKSTEP_URL && (error as CommandError).code === 'not-logged-in') return null;
    throw error;
  }
}

async function download({ url, token, ca }: Connection, save: Save): Promise<void> {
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

async function restore(
  file: string | undefined,
  { check, external, takenAt }: { check?: true; external?: true; takenAt?: string },
  command: Command,
): Promise<void> {
  if (takenAt !== undefined && !external) throw usageError('--taken-at goes with --external.');
  if (external) {
    if (file !== undefined || check) throw usageError('--external takes no file and no --check.');
    const noted = await maintain((each) =>
      each.noteRestore(takenAt === undefined ? null : pastTime(takenAt)),
    );
    return answer(command, noted, () => `Recorded the restore.\n${restoreAdvice(noted)}`);
  }
  if (file === undefined) throw usageError('Name the backup to restore, or - for stdin.');
  if (check) {
    const checked = await maintain((each) => each.check(bytesOf(file)));
    return answer(command, checked, () => `Whole, and the master key fits: ${described(checked)}.`);
  }
  // A refusal part of the way would leave an empty embedded database behind.
  if (!process.env.DATABASE_URL && file !== '-' && statSync(file, { throwIfNoEntry: false })?.isFile())
    await maintain((each) => each.check(bytesOf(file)));
  const restored = await maintain((each) => each.restore(bytesOf(file)));
  answer(command, restored, () => `Restored ${described(restored)}.\n${restoreAdvice(restored)}`);
}

function pastTime(text: string): Date {
  if (z.iso.datetime({ offset: true }).safeParse(text).success && Date.parse(text) <= Date.now())
    return new Date(text);
  throw usageError(
    `--taken-at must be a past time with its zone, such as 2026-01-31T02:00:00Z, not "${text}".`,
  );
}

function described({ rows, takenAt, version }: BackupSummary): string {
  return `${count(rows, 'row')} as of ${takenAt}, from Lockstep ${plain(version)}`;
}

async function* bytesOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>;
  } catch (error) {
    throw new CommandError('unreadable', `Cannot read ${file} (${(error as NodeJS.ErrnoException).code}).`);
  }
}

async function maintain<T>(work: (maintenance: Maintenance) => Promise<T>): Promise<T> {
  const loaded = (await import(new URL('../server/maintenance.js', import.meta.url).href)) as {
    maintenance: Maintenance;
  };
  return work(loaded.maintenance);
}

/** What an administrator must do after a restore, in order. */
export function restoreAdvice({ lostAfter, lastEvent, revived, pausedRollouts }: RestoreOutcome): string {
  const rows = [
    ['tokens and sessions', revived.tokens, 'lockstep token list'],
    ['people, with their roles then', revived.people, 'lockstep people list'],
    ['enrolment tokens, with their uses then', revived.enrollments, 'lockstep enrollment list'],
    ['devices, with their labels then', revived.devices, 'lockstep devices list'],
    ['exceptions', revived.exceptions, 'lockstep exceptions list'],
    ['changes awaiting approval', revived.approvals, 'lockstep approvals list'],
  ];
  return [
    `Everything after ${lostAfter} (audit event ${lastEvent.id}) is lost, and the audit trail says so.`,
    '',
    '1. Start the server. Whatever was revoked, removed or changed since then is as it was. These are valid:',
    '',
    table(['What', 'Count', 'Review with'], rows),
    '',
    '2. If keys changed since, run "lockstep keys rotate", and revoke again any key that was revoked.',
    '3. Publish every policy again. Until then each device keeps what it holds.',
    '4. Enrol again the devices that enrolled since.',
    ...(pausedRollouts.length > 0
      ? [`5. Resume or abort the rollouts that were running, now paused: ${pausedRollouts.join(', ')}.`]
      : []),
  ].join('\n');
}
