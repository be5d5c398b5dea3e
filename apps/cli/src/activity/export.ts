// `activity export`: JSON Lines for a SIEM, which can pick up where the last run ended.
import { statSync } from 'node:fs';
import { readJson, writeAtomic } from '@lockstep/disk';
import { activityRoutes, type Client, type RequestOf } from '@lockstep/protocol';
import { activityText } from '@lockstep/reporting';
import { answer, CommandError, count, plain, usageError, wantsJson } from '@lockstep/terminal';
import { InvalidArgumentError, Option, type Command } from 'commander';
import * as z from 'zod';
import { deliver } from '../output.js';

export interface ExportFlags {
  out?: string;
  after?: number;
  state?: string;
}

const stateSchema = z.object({ format: z.literal(1), after: z.number().int().nonnegative() });

export function withExportOptions(command: Command): Command {
  return command
    .option('--out <file>', 'write to a file, which appears only once it is whole')
    .addOption(
      new Option('--after <sequence>', 'only what changed after the line with this sequence')
        .argParser(readSequence)
        .conflicts('state'),
    )
    .option('--state <file>', 'only what changed since the last run with this file, which it creates');
}

function readSequence(text: string): number {
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give the "sequence" of the last line that you have.');
}

export async function exportActivity(
  client: Client,
  filter: RequestOf<typeof activityRoutes.export>['query'],
  { out: file, state, ...flags }: ExportFlags,
  command: Command,
): Promise<void> {
  if (file === undefined && wantsJson(command))
    throw usageError('The export is JSON Lines, not one JSON value. Leave out --json, or add --out FILE.');
  const first = state === undefined ? (flags.after ?? 0) : readState(state);
  // Before any line goes out, so that a file which cannot be written does not repeat them at every run.
  if (state !== undefined) writeState(state, first);
  if (state !== undefined && file !== undefined && statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new CommandError(
      'unwritable',
      `${file} exists, and with --state its lines would not come again. Name a new file, or leave out --out and append with >>.`,
    );
  }
  let [after, lines] = [first, 0];
  const text = activityText(first, async (paging) => {
    const page = await client.call(activityRoutes.changes, { query: { ...filter, ...paging } });
    [after, lines] = [page.at(-1)?.sequence ?? after, lines + page.length];
    return page;
  });
  await deliver(text, file, { durable: true });
  // Only once they are all out. A run that fails is repeated whole.
  if (state !== undefined) writeState(state, after);
  if (file !== undefined)
    answer(command, { file, lines, after }, () => `Wrote ${count(lines, 'line')} to ${plain(file)}.`);
}

function readState(file: string): number {
  const stored = readJson(file, stateSchema);
  if (stored.state === 'read') return stored.value.after;
  if (stored.state === 'absent') return 0;
  throw new CommandError(
    'invalid-file',
    `${file} is not the state of an export: ${stored.reason}. Name a new file to export everything again.`,
  );
}

function writeState(file: string, after: number): void {
  try {
    writeAtomic(file, `${JSON.stringify({ format: 1, after })}\n`, 0o600);
  } catch (error) {
    throw new CommandError('unwritable', `Cannot write ${file} (${(error as NodeJS.ErrnoException).code}).`, {
      cause: error,
    });
  }
}
