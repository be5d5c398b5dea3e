// What to tell someone who is blocked. The lines are raw text.
import { formatDuration, longestException, type Opening, type PolicyContent } from '@lockstep/model';
import { coversPath, deniedPlaces, neverOpened, objectionTo, placeOf, spellingOf } from '@lockstep/settings';

const WEEK_SECONDS = 7 * 86_400;

export function usualSeconds({ terms }: PolicyContent): number {
  return Math.min(WEEK_SECONDS, longestException(terms));
}

export function helpLine({ terms }: PolicyContent): string[] {
  return terms?.helpContact ? [`For help: ${terms.helpContact}`] : [];
}

/** `what` is written as it is, so it must be safe in a shell. */
export function requestLine(content: PolicyContent, what: string): string {
  const flags = `--for ${formatDuration(usualSeconds(content))}${content.terms?.requireUntilMerge ? ' --until-merge' : ''}`;
  return `To ask for an exception: lockstep-agent request ${what} --reason "WHY" ${flags}`;
}

/** The command that asks for it, or why none would be granted; and the help contact. */
export function hintFor(content: PolicyContent, { kind, value }: Opening): string[] {
  const entry =
    kind === 'read'
      ? deniedPlaces(content.settings).find((each) => coversPath(each, placeOf(value)))
      : undefined;
  const objection =
    (kind === 'read' ? neverOpened(content, value) : null) ??
    objectionTo(content, { kind, value: entry ? spellingOf(entry) : value });
  const word = /^[\w./:@-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`;
  const isKnown = objection === null || objection.code === 'not-denied';
  return [isKnown ? requestLine(content, `${kind} ${word}`) : objection.message, ...helpLine(content)];
}
