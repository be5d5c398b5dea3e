// Diffs by meaning, for a terminal. They are kept short by saying each thing once, never by dropping what widens.
import { jsonIdentity, type ChangeExample, type PolicyChange, type PolicyDiff } from '@lockstep/model';
import type { Conflict, Publication } from '@lockstep/protocol';
import { count, plain, state, style } from '@lockstep/terminal';

const MAX_UNFOLDED = 3;
const UNDER = ' '.repeat(12);
const TEXT_WIDTH = 96;
/** How a change to a list begins, as in `Adds "~/.ssh". Paths that commands may not read.` */
const LIST_MESSAGE = /^(Adds|Removes) (".*")(\.(?: [^"]*)?)$/s;

/** A diff that is printed further up, and what to call it. */
export interface Earlier {
  title: string;
  diff: PolicyDiff;
}

interface Layout {
  /** Every line starts with it. */
  indent?: string;
  /** The changes that it shares with this one are counted, and not listed again. */
  like?: Earlier | undefined;
  /** The diff starts from no policy, so what tightens is only named: it is what the file says. */
  fromNothing?: boolean;
}

/** The verdict, then each change with its example. What hardening tightens is folded. */
export function formatDiff(
  diff: PolicyDiff,
  { indent = '', like, fromNothing = false }: Layout = {},
): string {
  const { verdict, changes } = diff;
  const running = changes.filter(({ runsCode }) => runsCode).length;
  const tally = changes.length === 0 ? 'no change in meaning' : count(changes.length, 'change');
  const heading = `${style.bold(state(verdict))}: ${tally}${running > 0 ? `, ${running} to code that devices run` : ''}`;
  const shared = like ? sharedChanges(diff, like.diff) : [];
  const own = changes.filter((change) => !shared.includes(change));
  const routine = own.filter((change) => isPlainTightening(change) && (fromNothing || change.byHardening));
  const folded = routine.length > MAX_UNFOLDED ? routine : [];
  return [
    heading,
    ...(like && shared.length > 0 ? sharedLines(diff, shared, like) : []),
    ...grouped(
      own.filter((change) => !folded.includes(change)),
      listIdentity,
    ).flatMap(changeLines),
    ...foldedLines(folded, fromNothing),
  ]
    .map((line) => indent + line)
    .join('\n');
}

/** One section for each policy that gets a new revision. A child's does not repeat its parent's. */
export function diffSections(policies: Publication['policies']): string[] {
  const revised = policies.filter(({ outcome }) => outcome !== 'unchanged');
  return revised.map(({ name, outcome, diff, comparedWith, extends: parentName }) => {
    const against = comparedWith
      ? plain(`, compared with ${comparedWith}, whose place it takes on devices`)
      : '';
    const parent = revised.find((each) => each.name === parentName);
    const layout = {
      indent: '  ',
      like: parent && { title: parent.name, diff: parent.diff },
      fromNothing: outcome === 'created' && !comparedWith,
    };
    return `${style.bold(plain(name))}${against}\n${formatDiff(diff, layout)}`;
  });
}

/** How many of the first diffs, and of the latest, a diff is compared with. Trying all would be quadratic. */
const NEAR = 4;

/** Of diffs that were printed earlier, the one that leaves least to say about `diff`, if any shortens it. */
export function closestTo(diff: PolicyDiff, earlier: readonly Earlier[]): Earlier | undefined {
  const saved = (other: Earlier): number =>
    sharedChanges(diff, other.diff).length - lackingChanges(diff, other.diff).length;
  const near = [...new Set([...earlier.slice(0, NEAR), ...earlier.slice(-NEAR)])];
  const scored = near.map((other) => ({ other, lines: saved(other) }));
  return scored.filter(({ lines }) => lines > 0).sort((a, b) => b.lines - a.lines)[0]?.other;
}

/** What a refused change would have done to other people's revisions. */
export function formatConflicts(conflicts: readonly Conflict[]): string {
  const STATES = { undoes: 'in force', 'ends-monitoring': 'monitored', 'ends-rollout': 'in a rollout' };
  return conflicts
    .map(({ name, kind, base, diff }) => {
      const against = base > 0 ? `, compared with revision ${base}, which is ${STATES[kind]}` : '';
      return `${style.bold(plain(name))}${against}\n${formatDiff(diff, { indent: '  ' })}\n`;
    })
    .join('\n');
}

function isPlainTightening({ direction, runsCode }: PolicyChange): boolean {
  return direction === 'tightens' && !runsCode;
}

function identityOf({ key, direction, message, entry }: PolicyChange): string {
  return jsonIdentity([key, direction, message, entry ?? null]);
}

/**
 * A diff never shows the value of a hook, a variable or an unknown key, so two such changes can read alike and differ.
 * What runs code, or widens and names no entry or value, is therefore listed for each policy.
 */
function sharedChanges({ changes }: PolicyDiff, other: PolicyDiff): PolicyChange[] {
  const theirs = new Set(other.changes.map(identityOf));
  const isCertain = ({ runsCode, direction, entry, message }: PolicyChange): boolean =>
    !runsCode && (direction !== 'widens' || entry !== undefined || message.startsWith('From '));
  return changes.filter((change) => isCertain(change) && theirs.has(identityOf(change)));
}

/** The changes of `other` that this diff does not have. */
function lackingChanges({ changes }: PolicyDiff, other: PolicyDiff): PolicyChange[] {
  const own = new Set(changes.map(identityOf));
  return other.changes.filter((change) => !own.has(identityOf(change)));
}

/** It names what the other has and this lacks, or a child that drops a deny would seem to keep it. */
function sharedLines(diff: PolicyDiff, shared: PolicyChange[], { title, diff: other }: Earlier): string[] {
  const widening = shared.filter(({ direction }) => direction === 'widens').length;
  const widen = widening > 0 ? `, of which ${style.red(count(widening, 'widens', 'widen'))}` : '';
  const lacking = lackingChanges(diff, other);
  return [
    `  ${count(shared.length, 'change')} as under ${style.bold(plain(title))}${widen}`,
    ...(lacking.length > 0 ? wrapped(`But not its change to ${namesOf(lacking, true)}`) : []),
  ];
}

function foldedLines(changes: PolicyChange[], fromNothing: boolean): string[] {
  if (changes.length === 0) return [];
  const written = changes.filter(({ byHardening }) => !byHardening);
  const hardened = changes.length - written.length;
  const heading = `  ${state('tightens')}  ${style.bold(count(changes.length, 'change'))}`;
  const more = style.dim('(--json describes each)');
  if (!fromNothing) return [`${heading} by hardening ${more}`, ...wrapped(namesOf(changes, false))];
  return [
    `${heading}${hardened > 0 ? `, ${hardened} by hardening` : ''} ${more}`,
    ...wrapped(namesOf(written, true)),
  ];
}

/** The keys of these changes, each once, and if asked the entries that come or go under it. */
function namesOf(changes: PolicyChange[], withEntries: boolean): string {
  return grouped(changes, ({ key }) => key)
    .map((group) => {
      const entries = withEntries ? entriesOf(group) : '';
      return entries ? `${group[0].key} (${entries})` : group[0].key;
    })
    .join(', ');
}

type Group = [PolicyChange, ...PolicyChange[]];

function grouped(changes: PolicyChange[], by: (change: PolicyChange) => unknown): Group[] {
  const groups = new Map<unknown, Group>();
  for (const change of changes) {
    const id = by(change);
    if (groups.has(id)) groups.get(id)?.push(change);
    else groups.set(id, [change]);
  }
  return [...groups.values()];
}

/** Equal for changes that differ only in the entry that they add to a list, or remove from it. */
function listIdentity(change: PolicyChange): unknown {
  const { key, direction, message, runsCode, byHardening } = change;
  const [, verb, , about] = LIST_MESSAGE.exec(message) ?? [];
  return verb ? JSON.stringify([key, direction, verb, about, runsCode, byHardening]) : change;
}

function entriesOf(group: Group): string {
  return group.flatMap(({ message }) => LIST_MESSAGE.exec(message)?.[2] ?? []).join(', ');
}

function changeLines(group: Group): string[] {
  const [{ key, direction, message, runsCode, byHardening }] = group;
  const marks =
    (runsCode ? style.yellow(' [runs code]') : '') + (byHardening ? style.dim(' [hardening]') : '');
  const example = group.find((change) => change.example)?.example;
  const ofAll = (_: string, verb: string, _entry: string, about: string): string =>
    `${verb} ${entriesOf(group)}${about}`;
  return [
    `  ${state(direction)}${' '.repeat(10 - direction.length)}${style.bold(plain(key))}${marks}`,
    ...(group.length > 1 ? wrapped(message.replace(LIST_MESSAGE, ofAll)) : [UNDER + plain(message)]),
    ...(example ? [UNDER + style.dim(plain(exampleText(example)))] : []),
  ];
}

/** Breaks lines at spaces, but never inside quotes. */
function wrapped(text: string): string[] {
  const lines: string[] = [];
  for (const word of plain(text).match(/(?:"[^"]*"|\S)+/g) ?? []) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < TEXT_WIDTH) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word);
  }
  return lines.map((line) => UNDER + line);
}

function exampleText({
  kind,
  target,
  platform,
  userSettings,
  sandboxMissing,
  before,
  after,
}: ChangeExample): string {
  const own = userSettings ? `, for a user with ${JSON.stringify(userSettings)}` : '';
  return `${kind} ${target}: ${before} → ${after} (on ${platform}${sandboxMissing ? ' with no sandbox' : ''}${own})`;
}
