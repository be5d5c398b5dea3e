// Many hooks keep a log beside the client's settings or in /tmp. One that cannot write it ends early, and a guard that
// ends early lets the call through. Nothing runs a log, so a confined hook may write those files and no others there.
import { closeSync, fstatSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isWithin, realLocation } from '@lockstep/runtime';
import { openPrivateFile } from '../../host/small-file.js';
import { makePrivateFolder } from './home-files.js';
import type { Session } from './session.js';

const LOG_NAME = /(\.log|[/_.-]log\.(txt|jsonl?))$/;
const PATH_IN_LINE = /(?<![\w./-])(~|\$HOME"?|\$\{HOME\}"?)?(\/[\w./-]+)/g;
const MOST_FILES = 50;

/**
 * `~/.claude/logs`, the logs in `~/.claude` and its `hooks`, and those that the hook's line names there or in /tmp.
 *
 * @param writable What sandboxed commands can write. They could put a link there.
 * @param isDenied Whether the policy hides the path. A grant would open it.
 */
export function logPlaces(
  line: string,
  { caller: { home, listed }, configuration }: Session,
  writable: readonly string[],
  isDenied: (path: string) => boolean,
): string[] {
  if (!listed || isWithin(writable, configuration)) return [];
  const folders = [configuration, join(configuration, 'hooks')];
  const found = folders.flatMap((folder) => namesIn(folder).map((name) => join(folder, name)));
  const named = [...line.matchAll(PATH_IN_LINE)]
    .map(([, start, rest = '']) => join(start ? home : '/', rest))
    .filter((path) => LOG_NAME.test(path))
    .map((path) => join(realLocation(dirname(path)), basename(path)))
    .filter((path) => [...folders, realLocation('/tmp')].includes(dirname(path)));
  const files = [...new Set([...named, ...found])].filter(
    (path) => LOG_NAME.test(path) && !isWithin(writable, dirname(path)),
  );
  const folder = join(configuration, 'logs');
  const hasFolder =
    realLocation(folder) === folder && !isDenied(folder) && makePrivateFolder(folder, writable);
  return [
    ...(hasFolder ? [folder] : []),
    ...files.slice(0, MOST_FILES).filter((path) => !isDenied(path) && isOwnPlainFile(path)),
  ];
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** It must exist to be mounted, so a missing one is made. */
function isOwnPlainFile(path: string): boolean {
  try {
    const file = openPrivateFile(path);
    const stats = fstatSync(file);
    closeSync(file);
    return stats.isFile() && stats.nlink === 1 && stats.uid === process.getuid?.() && !(stats.mode & 0o111);
  } catch {
    return false;
  }
}
