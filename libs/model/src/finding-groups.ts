// One user often has the same finding in many projects. A report carries it once, with the names of its files, and
// people are shown it once. Grouping loses nothing: `ungroupFindings` gives every finding back.
import * as z from 'zod';
import { breaksLock, findingSchema, type Finding } from './finding.js';
import { groupBy } from './group-by.js';

/** Of the findings that a report's groups stand for, in characters. A small report must not unfold into gigabytes. */
const MAX_UNGROUPED = 16 * 2 ** 20;
const SHOWN_FILES = 3;

/** The finding in `file`, and the other files that have it too. A lone finding is a group as it stands. */
const findingGroupSchema = findingSchema.extend({ otherFiles: z.array(z.string()).optional() });
export type FindingGroup = z.infer<typeof findingGroupSchema>;

export const findingGroupsSchema = z
  .array(findingGroupSchema)
  .refine(
    (groups) => groups.reduce((sum, group) => sum + unfoldedLength(group), 0) <= MAX_UNGROUPED,
    'its groups stand for too many findings',
  );

/** Joins the findings that differ only in their file, which the message may name. Groups and files keep their order. */
export function groupFindings(findings: readonly Finding[]): FindingGroup[] {
  const alike = groupBy(findings, (each) => {
    const { user, file, scope, key, value, effect, lock, message, remedy, unread, lastSeenAt } = each;
    const words = message.split(file);
    return JSON.stringify([user, scope, key, { value }, effect, lock, words, remedy, unread, lastSeenAt]);
  });
  return [...alike.values()].map(([first, ...others]) =>
    others.length === 0 ? first : { ...first, otherFiles: others.map(({ file }) => file) },
  );
}

/** One finding for each file. */
export function ungroupFindings(groups: readonly FindingGroup[]): Finding[] {
  return groups.flatMap(({ otherFiles = [], ...first }) => {
    const words = first.message.split(first.file);
    return [first, ...otherFiles.map((file) => ({ ...first, file, message: words.join(file) }))];
  });
}

/** A group's files in a few words. */
export function filesLabel({ file, otherFiles = [] }: FindingGroup): string {
  return otherFiles.length === 0 ? file : `${file} and ${otherFiles.length.toLocaleString('en-US')} more`;
}

/** For a terminal: the first few of a group's other files, or `all` of them. */
export function otherFileLines({ otherFiles = [] }: FindingGroup, all: boolean): string[] {
  const shown = all ? otherFiles : otherFiles.slice(0, SHOWN_FILES);
  const rest = otherFiles.length - shown.length;
  return [
    ...shown.map((file) => `Also in ${file}`),
    ...(rest > 0 ? [`And in ${rest.toLocaleString('en-US')} more; --all lists them.`] : []),
  ];
}

/** How many findings the groups stand for. */
export function countFindings(groups: readonly FindingGroup[]): number {
  return groups.reduce((sum, { otherFiles = [] }) => sum + 1 + otherFiles.length, 0);
}

/**
 * As much of the groups as fits in `maxBytes` of JSON, those that break a lock first. Of either kind, each group gets
 * its first file before any gets a second, so that one finding in thousands of projects pushes no other out.
 */
export function groupsThatFit(groups: readonly FindingGroup[], maxBytes: number): FindingGroup[] {
  let [bytes, unfolded] = [0, 0];
  const fits = (part: unknown): boolean => {
    const text = JSON.stringify(part);
    const size = (/[^ -~]/.test(text) ? new TextEncoder().encode(text).length : text.length) + 1;
    if (bytes + size > maxBytes) return false;
    bytes += size;
    return true;
  };
  return [groups.filter(breaksLock), groups.filter((group) => !breaksLock(group))].flatMap((some) =>
    some
      .filter((group) => fits({ ...group, otherFiles: group.otherFiles && [] }))
      .map(({ otherFiles = [], ...first }) => {
        const lengthIn = lengthsOf(first);
        const kept = otherFiles.filter((file) => (unfolded += lengthIn(file)) <= MAX_UNGROUPED && fits(file));
        return kept.length === 0 ? first : { ...first, otherFiles: kept };
      }),
  );
}

function unfoldedLength({ otherFiles, ...first }: FindingGroup): number {
  if (!otherFiles) return 0;
  try {
    const lengthIn = lengthsOf(first);
    return otherFiles.reduce((sum, file) => sum + lengthIn(file), 0);
  } catch {
    // Its value is nested too deeply to be written out.
    return Infinity;
  }
}

/** At least the length that the finding has in another file, without making it. */
function lengthsOf(first: Finding): (file: string) => number {
  const [length, mentions] = [JSON.stringify(first).length, first.message.split(first.file).length];
  return (file) => length + mentions * file.length;
}
