// How an account's sessions of Claude Code were started, as far as that chooses their settings. The session's own hook
// writes it in the account's home, and the scanner reads it with the account's rights. It never leaves the device.
// Its owner can forge or delete it, so it may only add to what is scanned.
import { closeSync, fstatSync, ftruncateSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { OWN_FOLDER } from '../host/layout.js';
import { openPrivateFile, smallTextOf } from '../host/small-file.js';

/** In a home. One JSON object to a line, oldest first. */
export const SESSIONS_FILE = `${OWN_FOLDER}/sessions.jsonl`;
export const MOST_INLINE_SETTINGS = 64 * 1024;
export const MOST_PATHS = 100;
/** Past this only the newest quarter is kept. */
const MOST_BYTES = 512 * 1024;
/** Each new line makes the daemon scan, so the same start is written only this often. */
const REPEAT_MS = 86_400_000;

/** A host path. */
const path = z.string().startsWith('/').max(4096);

const sessionSchema = z.object({
  at: z.iso.datetime(),
  project: path,
  /** The client's executable. */
  program: path.optional(),
  /** `CLAUDE_CONFIG_DIR`. */
  configuration: path.optional(),
  flags: z
    .object({
      pid: z.int(),
      /** `--settings`: a file, or JSON text, or null for text that was too long to keep. */
      settings: z.union([path, z.string().startsWith('{').max(MOST_INLINE_SETTINGS), z.null()]).optional(),
      /** `--add-dir`. */
      folders: z.array(path).max(MOST_PATHS),
      /** The files of `--mcp-config`. */
      serverFiles: z.array(path).max(MOST_PATHS),
    })
    .optional(),
});
export type ClientSession = z.infer<typeof sessionSchema>;
export type SessionFlags = NonNullable<ClientSession['flags']>;

/** Newest first. A damaged line is passed over. */
export function parseSessions(text: string): ClientSession[] {
  return text
    .split('\n')
    .filter((line) => line.startsWith('{"at":'))
    .flatMap((line) => {
      try {
        return [sessionSchema.parse(JSON.parse(line))];
      } catch {
        return [];
      }
    })
    .reverse();
}

/** It follows no link: in a project that is the home itself, a command could plant one. */
export function addSession(home: string, session: ClientSession): void {
  const [file, checked] = [join(home, SESSIONS_FILE), sessionSchema.parse(session)];
  const text = smallTextOf(file);
  const isRepeat = (earlier: ClientSession): boolean =>
    Math.abs(Date.parse(checked.at) - Date.parse(earlier.at)) < REPEAT_MS &&
    JSON.stringify({ ...earlier, at: checked.at }) === JSON.stringify(checked);
  if (!checked.flags && parseSessions(text).some(isRepeat)) return;

  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const line = `${text === '' || text.endsWith('\n') ? '' : '\n'}${JSON.stringify(checked)}\n`;
  // Sessions that start at once each add their own line.
  const handle = openPrivateFile(file);
  try {
    const isFull = fstatSync(handle).size > MOST_BYTES;
    if (isFull) ftruncateSync(handle);
    writeFileSync(handle, (isFull ? text.slice(-MOST_BYTES / 4) : '') + line);
  } finally {
    closeSync(handle);
  }
}
