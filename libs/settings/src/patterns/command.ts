// Command lines: matching one against a pattern, and splitting one into its words.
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

// A command line as its words, and back.

/** A bare stretch, a quoted one, or an escaped character. None of them expands in any shell. */
const PIECE = /[\w@%+=:,./\u0080-\uffff-]+|'([^']*)'|"([^"$`\\]*)"|\\([^\n])|([ \t]+)/gy;

/** The words of a line that is one plain command. Null if a shell would expand, redirect or chain anything in it. */
export function wordsOf(line: string): string[] | null {
  if (/^\s*\w+=/.test(line)) return null;
  const words: string[] = [];
  let [read, inWord] = [0, false];
  for (const [piece, single, double, escaped, blank] of line.matchAll(PIECE)) {
    read += piece.length;
    if (!blank) words.push((inWord ? words.pop() : '') + (single ?? double ?? escaped ?? piece));
    inWord = !blank;
  }
  return read === line.length && words.length > 0 ? words : null;
}

/** The words as a POSIX shell must be given them. */
export function lineOf(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}

export function sameWords(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((word, index) => word === b[index]);
}
