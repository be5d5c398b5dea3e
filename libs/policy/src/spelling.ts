import { distance } from 'fastest-levenshtein';

function folded(key: string): string {
  return key
    .slice(0, 80)
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
}

/** The known word that `word` is most likely a slip for, whatever its case and separators. */
export function nearMiss(word: string, known: readonly string[]): string | undefined {
  const typed = folded(word);
  let best: string | undefined;
  let least = Math.min(3, Math.floor((typed.length + 1) / 4)) + 1;
  for (const candidate of known) {
    const other = folded(candidate);
    const swapped = other.length === typed.length && sorted(other) === sorted(typed);
    const gap = Math.min(distance(typed, other), swapped ? 1 : Infinity);
    if (gap < least) [best, least] = [candidate, gap];
  }
  return best;
}

function sorted(word: string): string {
  return word.split('').sort().join('');
}

/** JSON has no comments, so people write them as keys. */
export const COMMENT_KEY = /^(\$schema$|[_$]*comments?(?![a-z])|_+(note|doc|desc|why)|_+$|\/\/|#)/;

export function isCommentKey(key: string): boolean {
  return COMMENT_KEY.test(key);
}
