// One user often has the same finding in many projects. A report carries it once, with the names of its files, and
// people are shown it once. Grouping loses nothing: `ungroupFindings` gives every finding back.
import * as z from 'zod';
import { findingSchema, type Finding } from './finding.js';
import { groupBy } from './group-by.js';

/** Of the findings that a report's groups stand for, in characters. A small report must not unfold into gigabytes. */
const MAX_UNGROUPED = 16 * 2 ** 20;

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

export function filesOf({ file, otherFiles = [] }: FindingGroup): string[] {
  return [file, ...otherFiles];
}

/** How many findings the groups stand for. */
export function countFindings(groups: readonly FindingGroup[]): number {
  return groups.reduce((sum, { otherFiles = [] }) => sum + 1 + otherFiles.length, 0);
}

/**
 * As much of the groups as fits in `maxBytes` of JSON, from the first on. Each group gets its first file before any
 * gets a second, so that one finding in thousands of projects pushes no other finding out.
 */
export function groupsThatFit(groups: readonly FindingGroup[], maxBytes: number): FindingGroup[] {
  const encoder = new TextEncoder();
  let [bytes, unfolded] = [0, 0];
  const fits = (part: unknown): boolean =>
    (bytes += encoder.encode(JSON.stringify(part)).length + 1) <= maxBytes;
  const named = groups.filter((group) => fits({ ...group, otherFiles: group.otherFiles && [] }));
  return named.map(({ otherFiles = [], ...first }) => {
    const lengthIn = lengthsOf(first);
    const kept = otherFiles.filter((file) => fits(file) && (unfolded += lengthIn(file)) <= MAX_UNGROUPED);
    return kept.length === 0 ? first : { ...first, otherFiles: kept };
  });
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
