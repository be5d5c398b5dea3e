// How an account's sessions of Claude Code were started, as far as that chooses their settings. The session's own hook
// writes it in the account's home, and the scanner reads it with the account's rights. It never leaves the device.
// Its owner can forge or delete it, so it may only add to what is scanned.
import { closeSync, fstatSync, ftruncateSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SESSIONS_FILE } from '@lockstep/settings';
import * as z from 'zod';
import { isAlive } from '../host/processes.js';
import { openPrivateFile, smallTextOf } from '../host/small-file.js';

/** In a home. One JSON object to a line, oldest first. */
export { SESSIONS_FILE };
export const MOST_INLINE_SETTINGS = 64 * 1024;
export const MOST_PATHS = 100;
/** Past this the file is cut to half at most. */
const MOST_BYTES = 512 * 1024;
/** Each new line makes the daemon scan, so the same start is written only this often. */
const REPEAT_MS = 86_400_000;

/** A host path. */
const path = z.string().startsWith('/').max(4096);
const settingsText = z.string().startsWith('{').max(MOST_INLINE_SETTINGS);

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
      settings: z.union([path, settingsText, z.null()]).optional(),
      /** What that file held at the start. */
      copy: settingsText.optional(),
      /** `--add-dir`. */
      folders: z.array(path).max(MOST_PATHS),
      /** The files of `--mcp-config`. */
      serverFiles: z.array(path).max(MOST_PATHS),
    })
    .optional(),
});
export type ClientSession = z.infer<typeof sessionSchema>;
export type SessionFlags = NonNullable<ClientSession['flags']>;

/** Such a path leads each process to a file of its own. */
export function isOwnDescriptor(path: string): boolean {
  return /^\/(proc\/|dev\/(fd\/|stdin$))/.test(path);
}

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
    writeFileSync(handle, (isFull ? shortened(text) : '') + line);
  } finally {
    closeSync(handle);
  }
}

/** The newest lines, after one for each place and each running session, which a loop of starts must not push out. */
function shortened(text: string): string {
  const [places, running] = [new Map<string, ClientSession>(), new Map<number, ClientSession>()];
  for (const session of parseSessions(text)) {
    const { flags, ...place } = session;
    const key = JSON.stringify({ ...place, at: '' });
    if (!places.has(key)) places.set(key, place);
    if (flags && !running.has(flags.pid) && isAlive(flags.pid)) running.set(flags.pid, session);
  }
  const lasting = [...running.values(), ...places.values()].reverse().map((each) => JSON.stringify(each));
  const end = (lines: string): string => lines.slice(-MOST_BYTES / 4);
  return `${end(lasting.join('\n'))}\n${end(text)}`;
}
