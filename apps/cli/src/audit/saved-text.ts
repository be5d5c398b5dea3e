// Reads files that people keep and pass on, however an editor or a shell saved them again.
import { createReadStream } from 'node:fs';
import { TextDecoder } from 'node:util';
import { CommandError } from '@lockstep/terminal';
import type * as z from 'zod';

const MAX_LINE_LENGTH = 64 * 1024 * 1024;
const MAX_JSON_LENGTH = 4 * 1024 * 1024;

/** UTF-8, or UTF-16 with a byte order mark, as Windows PowerShell writes. The mark is dropped. */
async function* savedText(path: string): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  try {
    for await (const bytes of createReadStream(path) as AsyncIterable<Buffer>) {
      const mark = bytes.toString('hex', 0, 2);
      decoder ??= new TextDecoder(mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8');
      yield decoder.decode(bytes, { stream: true });
    }
  } catch (error) {
    throw new CommandError('unreadable', `Cannot read ${path} (${(error as NodeJS.ErrnoException).code}).`);
  }
  yield decoder?.decode() ?? '';
}

/** Lines end at LF, CRLF or CR, and never at U+2028, which JSON leaves raw. */
export async function* savedLines(path: string): AsyncGenerator<string> {
  let rest = '';
  let afterReturn = false;
  for await (const text of savedText(path)) {
    const lines = (afterReturn ? text.replace(/^\n/, '') : text).split(/\r\n?|\n/);
    afterReturn = text.endsWith('\r');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
    if (rest.length > MAX_LINE_LENGTH)
      throw new CommandError('invalid-file', `${path} has a line of over 64 MiB.`);
  }
  if (rest !== '') yield rest;
}

/** No message quotes the file, which may hold a secret. */
export async function readSavedJson<T>(path: string, schema: z.ZodType<T>, what: string): Promise<T> {
  const invalid = (why: string): CommandError =>
    new CommandError('invalid-file', `${path} is not ${what}: ${why}.`);
  let text = '';
  for await (const part of savedText(path)) {
    text += part;
    if (text.length > MAX_JSON_LENGTH) throw invalid('it is too large');
  }
  let raw: unknown;
  try {
    raw = JSON.parse(text);
  } catch {
    throw invalid('it is not valid JSON');
  }
  const parsed = schema.safeParse(raw);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.');
  throw invalid(field ? `"${field}" is missing or malformed` : 'it has other content');
}
