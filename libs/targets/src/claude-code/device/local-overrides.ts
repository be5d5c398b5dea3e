import type { Gap } from '../../target.js';
import { webFetchNotes } from '../extensions/web-fetch.js';
import { readAccess } from '../rules/access.js';
import { dropFinder, type Drop } from '../rules/dropped-entries.js';
import { entriesAt } from '../rules/effective-sandbox.js';
import type { Gates } from '../rules/gates.js';
import { followsProject, pathRuleOf } from '../rules/path-rules.js';
import { loosens, type Entry } from '../sources/entry.js';
import { type Note } from '../sources/source.js';
import type { Defeats } from './defeat.js';
import { droppedNotes, fileNote, sourceNotes, widening } from './findings.js';
import { withPathFault } from './search-path.js';
import type { UserContext } from './user-context.js';
import { isWithinPolicy } from './within-policy.js';
import { writeJudge, type WriteJudge } from './write-grants.js';

export type { UserContext };

/** Stands for any project when a file that applies to all of them is judged. */
export const ANY_PROJECT = '/<project>';
/** Bounds grants × projects, so that one user cannot stall the scan. */
const MOST_RECHECKS = 250_000;

/** Judges entries for a session in `project`. What only tightens is worth a note only when it does nothing. */
function notesIn(
  project: string,
  entries: readonly Entry[],
  context: UserContext,
  writes: WriteJudge,
): Note[] {
  if (entries.length === 0) return [];
  const { gates, defeats, extensions, intent } = context;
  const [whyDropped, defeated] = [dropFinder(gates, project), defeats(project)];
  return entries.flatMap((entry) => {
    const drop = whyDropped(entry) ?? underSeal(entry, gates, project);
    const ofFetch = intent.asks.domains && webFetchNotes(entry, extensions, gates);
    if (ofFetch) return ofFetch;
    const wayOut = writes(entry, project === ANY_PROJECT ? null : project, !drop);
    if (wayOut) return [wayOut];
    if (isGivenBackOutside(entry, context)) return loosens(entry) ? [widening(entry, null)] : [];
    // The launcher gives the value back to commands and extensions, inside their sandboxes.
    if (entry.origin.key === 'env.LD_LIBRARY_PATH' && drop && !extensions.obstacle) return [];
    if (!drop) {
      const usual = loosens(entry) ? inForceNote(entry, context, defeated) : undefined;
      return withPathFault(entry, usual, context) ?? [];
    }
    if (!loosens(entry))
      return drop.effect === 'ignored' && !entry.route ? droppedNotes(entry, drop, gates) : [];
    const agrees = !entry.route && gates.managed.values.get(entry.origin.key)?.value === entry.value;
    return agrees ? [] : droppedNotes(entry, drop, gates);
  });
}

/** The note on a loosening entry that takes effect, with the lock that it breaks. */
export function inForceNote(entry: Entry, context: UserContext, defeated: Defeats): Note {
  return widening(entry, isWithinPolicy(entry, context) ? null : defeated.by(entry));
}

/** The launcher empties these two, but hands the person's own values to what the policy lets run unconfined. */
function isGivenBackOutside({ origin: { scope, key } }: Entry, { gates, extensions }: UserContext): boolean {
  const isEmptied = /^env\.(LD_LIBRARY|GCONV)_PATH$/.test(key) && gates.pinned.get(key)?.value === '';
  return scope === 'user' && isEmptied && !extensions.obstacle;
}

/** The client takes such a grant, but nothing carves into a path that `credentials.files` denies. */
function underSeal(entry: Entry, gates: Gates, project: string): Drop | undefined {
  const rule = loosens(entry) ? pathRuleOf(entry, gates, project) : undefined;
  const deny = rule && !rule.glob ? readAccess(gates.managedPaths(project)(rule.path)).deny : undefined;
  if (deny?.hold !== 'sealed') return undefined;
  return {
    effect: 'blocked',
    reason: `the path stays denied (${deny.origin.key} in ${deny.origin.file})`,
    by: deny.origin,
  };
}

/** The user's file is judged once, and each project costs only its own two files. */
export function localOverrides(context: UserContext): { notes: Note[]; gaps: Gap[] } {
  const { user, intent, gates, defeats } = context;
  const files = user.sources.filter(({ scope }) => scope !== 'managed');
  const entries = entriesAt(files, 'claude-code', 'flag', 'user');
  const writes = writeJudge(context);
  const notes = [files.flatMap(sourceNotes), notesIn(ANY_PROJECT, entries, context, writes)];

  // Whether a grant reopens a denied path depends on the project when either of them is relative to it.
  const deniesMove = intent.entries.some(
    (entry) => entry.meaning?.list === 'denyRead' && followsProject(entry),
  );
  const foreign = gates.managed.entries.filter((entry) => entry.meaning && !intent.includes(entry));
  const grants = ((intent.asks.readPaths ?? intent.asks.sandbox) ? [...entries, ...foreign] : []).filter(
    (entry) =>
      entry.meaning && 'text' in entry.meaning && loosens(entry) && (deniesMove || followsProject(entry)),
  );
  const tooMany = grants.length * user.projects.length > MOST_RECHECKS;

  for (const { folder, sources } of user.projects) {
    // In the home folder, the project's file is the user's own.
    const own = sources.filter(({ file }) => !files.some((source) => source.file === file));
    const judge = (): Note[] => [
      ...own.flatMap(sourceNotes),
      ...notesIn(folder, entriesAt(own, 'claude-code', 'local', 'project'), context, writes),
    ];
    notes.push(
      user.notesOf?.(folder, judge) ?? judge(),
      notesIn(folder, tooMany ? [] : grants, context, writes).filter(
        ({ effect, lock }) => effect === 'widens' && lock,
      ),
    );
    const deny = defeats(folder).byProject();
    if (!deny) continue;
    const message = `A session started in ${folder} can read it, although ${deny.origin.key} denies it.`;
    const remedy =
      'Work elsewhere. To prevent it, list the path in sandbox.credentials.files with mode "deny" in the policy.';
    notes.push([
      {
        ...fileNote({ file: folder, scope: 'project' }, message, remedy),
        effect: 'widens',
        lock: 'readPaths',
      },
    ]);
  }
  const reason = 'its paths are too many to check against every project';
  const file = grants[0]?.origin.file ?? user.home;
  const fix = 'Start its paths with ~/ or //, or list fewer.';
  return {
    notes: notes.flat(),
    gaps: tooMany ? [{ file, reason, fix, locks: [intent.asks.readPaths ? 'readPaths' : 'sandbox'] }] : [],
  };
}
