import { matchesWildcard } from './wildcard.js';

/**
 * Whether one simple command matches an `excludedCommands` entry. An entry without a wildcard is exact;
 * `git *` and the older `git:*` match `git` with or without arguments. Only against a wildcard do runs of blanks
 * count as one.
 */
export function matchesCommand(pattern: string, command: string): boolean {
  const entry = pattern.trim();
  const squeezes = entry.includes('*') && !entry.endsWith(':*');
  const squeezed = (words: string): string => (squeezes ? words.replace(/[ \t]+/g, ' ') : words);
  const [text, line] = [squeezed(entry).replace(/:\*$/, ' *'), squeezed(command)];
  return matchesWildcard(text, line) || (text.endsWith(' *') && text.slice(0, -2) === line);
}

/** Whether `outer` surely matches every command that `inner` does. */
export function coversCommand(outer: string, inner: string): boolean {
  const text = inner.trim().replace(/:\*$/, ' *');
  return matchesCommand(outer, text) && (!text.endsWith(' *') || matchesCommand(outer, text.slice(0, -2)));
}
