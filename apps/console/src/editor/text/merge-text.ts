// Joins two edits of one policy's text: by lines, and by meaning where both changed the same lines.
import { editText, type Edit, readPolicyText, valueAt, type KeyPath } from '@lockstep/editing';
import { isJsonObject, jsonIdentity, missingFrom, type Json } from '@lockstep/model';
import { diff3Merge } from 'node-diff3';

export interface Conflict {
  base: string[];
  mine: string[];
  theirs: string[];
}
export type Choice = 'mine' | 'theirs' | 'both';

/** Lines on which two edits of one text agree, or that they changed in different ways. */
export type Region = string[] | Conflict;

export function mergeRegions(base: string, mine: string, theirs: string): Region[] {
  return diff3Merge(mine.split('\n'), base.split('\n'), theirs.split('\n')).map(
    ({ ok, conflict }) => ok ?? { base: conflict.o, mine: conflict.a, theirs: conflict.b },
  );
}

/**
 * `choices` go by a region's index. Null until every conflict has one, and when both sides cannot be kept, because they
 * give one key two values.
 */
export function mergedText(file: string, regions: Region[], choices: Record<number, Choice>): string | null {
  if (regions.some((region, index) => !Array.isArray(region) && !choices[index])) return null;
  const joined = (forBoth: (conflict: Conflict) => string[]): string =>
    regions
      .flatMap((region, index) => {
        if (Array.isArray(region)) return region;
        const choice = choices[index];
        return choice === 'mine' || choice === 'theirs' ? region[choice] : forBoth(region);
      })
      .join('\n');
  const read = (text: string): Json => readPolicyText({ file, text });
  const stacked = joined(({ theirs, mine }) => [...theirs, ...mine]);
  if (!Object.values(choices).includes('both')) return stacked;

  const theirs = joined((conflict) => conflict.theirs);
  const [baseValue, mineValue] = [read(joined(({ base }) => base)), read(joined(({ mine }) => mine))];
  const edits = mineValue && editsFor([], baseValue ?? undefined, mineValue, read(theirs));
  const edited = edits
    ? edits.reduce((text: string | null, edit) => text && editText({ file, text }, edit), theirs)
    : null;
  // One side's lines below the other's keep both sides' comments, where that means the same.
  return edited !== null && isSame(read(stacked), read(edited)) ? stacked : edited;
}

/** Whether this conflict's two sides can both be kept. */
export function canKeepBoth(file: string, regions: Region[], conflict: number): boolean {
  const choices = regions.map((_, index): Choice => (index === conflict ? 'both' : 'theirs'));
  return mergedText(file, regions, choices) !== null;
}

type Value = Json | undefined;

const isSame = (a: Value, b: Value): boolean => jsonIdentity(a) === jsonIdentity(b);

/** What makes in `theirs` the change from `base` to `mine`. Null when the two changes contradict each other. */
function editsFor(path: KeyPath, base: Value, mine: Value, theirs: Value): Edit[] | null {
  if (isSame(base, mine) || isSame(mine, theirs)) return [];
  if (Array.isArray(mine) && Array.isArray(theirs)) {
    const before = Array.isArray(base) ? base : [];
    const removed = new Set(missingFrom(mine, before).map(jsonIdentity));
    return [
      ...missingFrom([...before, ...theirs], mine).map((append) => ({ path, append })),
      ...theirs
        .flatMap((item, removeAt) => (removed.has(jsonIdentity(item)) ? [{ path, removeAt }] : []))
        .reverse(),
    ];
  }
  if (isJsonObject(mine) && isJsonObject(theirs)) {
    const inner = Object.keys({ ...(isJsonObject(base) && base), ...mine }).map((key) =>
      editsFor([...path, key], valueAt(base, [key]), valueAt(mine, [key]), valueAt(theirs, [key])),
    );
    return inner.every((edits) => edits !== null) ? inner.flat() : null;
  }
  // A variable or a label keeps its spelling, and writing `1.10` again as a number would not.
  const losesSpelling = typeof mine === 'number' && ['env', 'match'].includes(String(path.at(-2)));
  return isSame(base, theirs) && !losesSpelling ? [{ path, set: mine }] : null;
}
