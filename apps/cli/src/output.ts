import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { syncFolder } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';

/** Streams text to `file`, or else to stdout. A file appears, or replaces an older one, only once it is whole. */
export async function deliver(
  text: AsyncIterable<string | Buffer>,
  file: string | undefined,
  { mode, durable = false }: { mode?: number; durable?: boolean } = {},
): Promise<void> {
  if (file === undefined) {
    for await (const chunk of text) await print(chunk);
    return;
  }
  const existing = await stat(file).catch(() => null);
  // A pipe or a device must not be replaced.
  const inPlace = existing !== null && !existing.isFile();
  const draft = inPlace ? file : `${file}.${randomUUID().slice(0, 8)}.incomplete`;
  try {
    await pipeline(
      text,
      createWriteStream(draft, { mode: existing?.mode ?? mode, flush: durable && !inPlace }),
    );
    if (!inPlace) await rename(draft, file);
    if (!inPlace && durable) syncFolder(dirname(file));
  } catch (error) {
    if (!inPlace) await rm(draft, { force: true }).catch(() => {});
    const { syscall, code } = error as NodeJS.ErrnoException;
    throw syscall ? new CommandError('unwritable', `Cannot write ${file} (${code}).`) : error;
  }
}

function print(chunk: string | Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(chunk, (error) =>
      error ? reject(new CommandError('cut-off', `The output is cut off: ${error.message}.`)) : resolve(),
    );
  });
}
