import { matchesWildcard } from './wildcard.js';

/**
 * Whether one simple command matches an `excludedCommands` entry. An entry without a wildcard is exact;
 * `git *` and the older `git:*` match `git` with or without arguments.
 */
export function matchesCommand(pattern: string, command: string): boolean {
  const text = pattern.trim().replace(/:\*$/, ' *');
  return matchesWildcard(text, command) || (text.endsWith(' *') && text.slice(0, -2) === command);
}

/** Whether `outer` surely matches every command that `inner` does. */
export function coversCommand(outer: string, inner: string): boolean {
  const text = inner.trim().replace(/:\*$/, ' *');
  return matchesCommand(outer, text) && (!text.endsWith(' *') || matchesCommand(outer, text.slice(0, -2)));
}
