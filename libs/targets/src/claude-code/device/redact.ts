// People put secrets in command patterns, and findings leave the machine.

const PLAIN_WORD = /^(?:\*|-{1,2}[a-z]{1,2}|--[a-z-]{3,20}|[a-z][a-z-]{0,14})(?::?\*)?$/;
const PROGRAM = /^[\w./~*+-]+(?::\*)?$/;

/** Keeps the program and the plain words that follow it. From the first other word on, all is withheld. */
export function redactCommand(pattern: string): string {
  const words = pattern.trim().split(/\s+/);
  // What follows an option is its value, and so may be a password.
  const isSafe = (word: string, at: number): boolean =>
    at === 0
      ? PROGRAM.test(word)
      : word === '*' || (at < 4 && PLAIN_WORD.test(word) && !words[at - 1]?.startsWith('-'));
  const cut = words.findIndex((word, at) => !isSafe(word, at));
  return cut < 0 ? pattern : [...words.slice(0, cut), '…'].join(' ');
}
