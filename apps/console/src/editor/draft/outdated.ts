// What others have published since a draft was begun. Texts are compared, since a changed comment makes no revision.
import type { LatestTexts, Published } from './published.js';
import type { Draft } from './use-draft.js';

/** Someone else's change that the draft does not know of. */
export interface UnseenChange {
  theirs: Published;
  /** The text that both were edited from. */
  ancestor: string;
  /** The draft's record of what it stands on, once the two are merged. */
  merged: Partial<Draft>;
}

export function draftFrom(source: Published, { current, pending }: LatestTexts): Draft {
  const { file, text } = source;
  return {
    file,
    text,
    base: current?.text ?? null,
    seen: pending?.text,
    taken: source === pending ? text : undefined,
  };
}

export function unseenChange(
  { text, base, seen, taken }: Draft,
  { current, pending }: LatestTexts,
): UnseenChange | null {
  if (current && ![text, base, taken].includes(current.text))
    return { theirs: current, ancestor: base ?? taken ?? '', merged: { base: current.text } };
  if (pending && ![text, base, taken, seen].includes(pending.text))
    return { theirs: pending, ancestor: taken ?? base ?? '', merged: { taken: pending.text } };
  return null;
}
