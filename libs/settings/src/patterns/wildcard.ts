/**
 * Matches `items` against `pattern`, in which a star stands for any run of items. Patterns come from users'
 * files, so this takes at most pattern × items steps, where a regular expression could take exponentially many.
 */
export function matchesSequence<P, I>(
  pattern: ArrayLike<P>,
  items: ArrayLike<I>,
  isStar: (part: P) => boolean,
  fits: (part: P, item: I) => boolean,
): boolean {
  let [at, next, star, resume] = [0, 0, -1, 0];
  while (next < items.length) {
    const part = pattern[at];
    if (part !== undefined && isStar(part)) [star, resume] = [at++, next];
    else if (part !== undefined && fits(part, items[next] as I)) [at, next] = [at + 1, next + 1];
    else if (star >= 0) [at, next] = [star + 1, ++resume];
    else return false;
  }
  while (at < pattern.length && isStar(pattern[at] as P)) at++;
  return at === pattern.length;
}

/** `*` stands for any text, and everything else for itself. */
export function matchesWildcard(pattern: string, text: string): boolean {
  return matchesSequence(
    pattern,
    text,
    (part) => part === '*',
    (part, item) => part === item,
  );
}
