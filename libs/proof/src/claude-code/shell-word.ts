/** Words as a POSIX shell script must spell them. shell-quote escapes `!` for an interactive shell, which changes it here. */
export const shellWords = (words: readonly string[]): string =>
  words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
