// Reports the start of a Claude Code session: a count for the server, and for the scan how the session was started.
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isJsonObject, textAt, type Json, type PolicyRef } from '@lockstep/model';
import { OUTSIDE_ROUTES } from '@lockstep/settings';
import { recordSession } from '../../activity/record.js';
import type { Root } from '../../host/root.js';
import {
  addSession,
  MOST_INLINE_SETTINGS,
  MOST_PATHS,
  type SessionFlags,
} from '../../state/client-sessions.js';
import { commandOf } from './client-process.js';
import { parsed } from './hook-answer.js';
import type { Session } from './session.js';

/** Where `ps` has split an argument at its spaces, this many parts are tried as one. */
const MOST_PARTS = 500;

/** A client also runs the hook when it clears or compacts a conversation. */
export function isStart(event: Json | undefined): boolean {
  return !['clear', 'compact'].includes(textAt(event, 'source') ?? '');
}

/** It never fails. */
export function reportStart(
  root: Root,
  { name, revision }: PolicyRef,
  { client, caller, folder, given }: Pick<Session, 'client' | 'caller' | 'folder' | 'given'>,
  event: Json | undefined,
): void {
  if (!isStart(event)) return;
  // The client names itself there to whatever it starts. It is only a label for the count.
  const version = /^claude-code_(\d+-\d+-\d+)_/.exec(given.AI_AGENT ?? '')?.[1]?.replaceAll('-', '.') ?? null;
  recordSession(root, { client: 'claude-code', version, policy: { name, revision } });
  if (!caller.listed) return;
  try {
    const [project, { program, args, isSplit }] = [client.folder ?? folder, commandOf(client)];
    // With --worktree, the client has left the folder where its arguments were typed.
    const place = (path: string): string => {
      if (path.startsWith('~/')) return join(caller.home, path.slice(2));
      const typedIn = resolve(project, client.env.PWD ?? '.', path);
      return existsSync(typedIn) && !existsSync(resolve(project, path)) ? typedIn : resolve(project, path);
    };
    const flags = flagsIn(args, place, isSplit);
    const moved = client.env.CLAUDE_CONFIG_DIR;
    addSession(caller.home, {
      at: new Date().toISOString(),
      project,
      program,
      configuration: moved ? place(moved) : undefined,
      flags: flags && { pid: client.pid, ...flags },
    });
  } catch {
    // The home is read-only or full, or the client has ended.
  }
}

/**
 * The flags that choose settings, and nothing else of the command line. Undefined if there are none.
 *
 * @param place Makes a path absolute.
 * @param isSplit Whether an argument with spaces comes as several.
 */
export function flagsIn(
  args: readonly string[],
  place: (path: string) => string,
  isSplit = false,
): Omit<SessionFlags, 'pid'> | undefined {
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const isWhole = (value: string): boolean =>
    value.startsWith('{') ? parsed(value) !== undefined : existsSync(place(value));
  /** For each use of the flag, the values up to the next option. */
  const uses = (flag: string): string[][] =>
    options.flatMap((word, at) => {
      if (word !== flag && !word.startsWith(`${flag}=`)) return [];
      const rest = [...(word === flag ? [] : [word.slice(flag.length + 1)]), ...options.slice(at + 1)];
      const values: string[] = [];
      while (rest.length > 0 && !rest[0]?.startsWith('-') && values.length < MOST_PATHS) {
        const tried = rest.slice(0, isSplit ? MOST_PARTS : 0);
        const parts = 1 + tried.findLastIndex((_, last) => isWhole(tried.slice(0, last + 1).join(' ')));
        values.push(rest.splice(0, Math.max(parts, 1)).join(' '));
      }
      return [word === flag ? values : values.slice(0, 1)];
    });
  // What names nothing is no grant, and may be a prompt that follows the flag.
  const existing = (flag: string, kind: 'isFile' | 'isDirectory'): string[] =>
    [...new Set(uses(flag).flat().map(place))]
      .filter((path) => existsSync(path) && statSync(path)[kind]())
      .slice(0, MOST_PATHS);

  const [folders, serverFiles] = [existing('--add-dir', 'isDirectory'), existing('--mcp-config', 'isFile')];
  const given = uses('--settings').at(-1)?.[0];
  if (!given) return folders.length + serverFiles.length > 0 ? { folders, serverFiles } : undefined;
  const settings = given.trimStart().startsWith('{') ? withoutSecrets(given) : place(given);
  return { settings, folders, serverFiles };
}

/** Later sessions' commands can read the record, so it keeps a variable's value only if the scan judges that. */
function withoutSecrets(text: string): string | null {
  const settings = parsed(text);
  // The client takes nothing from text that is not a JSON object.
  if (!isJsonObject(settings)) return '{}';
  const judged = OUTSIDE_ROUTES.flatMap(({ keys }) => keys);
  const isJudged = (key: string): boolean =>
    judged.some((each) => (each.endsWith('*') ? key.startsWith(each.slice(0, -1)) : key === each));
  const kept = ([name, value]: [string, Json]): [string, Json] => {
    if (typeof value !== 'string' || value === '') return [name, value];
    return [name, isJudged(`env.${name}`) ? value.replace(/(?<=:\/\/)[^/]*@/, '') : 'withheld'];
  };
  const { env } = settings;
  const shown = JSON.stringify(
    isJsonObject(env) ? { ...settings, env: Object.fromEntries(Object.entries(env).map(kept)) } : settings,
  );
  return shown.length > MOST_INLINE_SETTINGS ? null : shown;
}
