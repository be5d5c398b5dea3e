// Reports the start of a Claude Code session: a count for the server, and for the scan how the session was started.
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { textAt, type Json, type PolicyContent, type PolicyRef } from '@lockstep/model';
import { recordSession } from '../../activity/record.js';
import type { Root } from '../../host/root.js';
import { readSmallFile } from '../../host/small-file.js';
import { addSession, isOwnDescriptor, MOST_PATHS, type SessionFlags } from '../../state/client-sessions.js';
import { commandOf } from './client-process.js';
import { parsed } from './hook-answer.js';
import type { Session } from './session.js';
import { copyOfSettings } from './settings-copy.js';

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
  content: PolicyContent,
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
      flags: flags && { pid: client.pid, ...flags, ...keptSettings(flags.settings, content) },
    });
  } catch {
    // The home is read-only or full, or the client has ended.
  }
}

/** Programs that start the client often delete its file of settings, so a copy goes with the path. */
function keptSettings(
  given: string | undefined,
  content: PolicyContent,
): Pick<SessionFlags, 'settings' | 'copy'> {
  if (given === undefined || isOwnDescriptor(given)) return {};
  if (given.startsWith('{')) return { settings: copyOfSettings(Buffer.from(given), content) };
  const file = readSmallFile(given);
  return { copy: (file.state === 'read' ? copyOfSettings(file.bytes, content) : null) ?? undefined };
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
): (Pick<SessionFlags, 'folders' | 'serverFiles'> & { settings?: string }) | undefined {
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
  const settings = given.trimStart().startsWith('{') ? given.trimStart() : place(given);
  return { settings, folders, serverFiles };
}
