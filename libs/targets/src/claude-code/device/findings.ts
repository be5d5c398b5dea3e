// Words the findings, and keeps secrets out of them.
import { isJsonObject, valueAt, type LockName } from '@lockstep/model';
import { SANDBOX_GROUPS, settingFor } from '@lockstep/settings';
import { lockOf, type Drop } from '../rules/dropped-entries.js';
import type { Gates } from '../rules/gates.js';
import type { Entry } from '../sources/entry.js';
import { rejectionOf } from '../sources/rejection.js';
import { describeSource, MAKE_READABLE, type Note, type SettingsSource } from '../sources/source.js';
import type { Stray } from './snapshot.js';

/** In one group of one file. */
const MOST_UNKNOWN_KEYS = 50;
const LONGEST_TEXT = 300;

const CONSEQUENCES: Record<LockName, string> = {
  sandbox: 'gives commands a way out of the sandbox',
  domains: "lets commands reach hosts outside the policy's list",
  readPaths: 'lets commands read what the policy denies',
  failIfUnavailable: 'lets commands run unsandboxed when the sandbox is missing',
};

const REMOTE_CACHE = 'remote-settings.json';

const MOVE_VARIABLE = {
  sandbox:
    'Remove it. A SessionStart hook can export it through CLAUDE_ENV_FILE instead, which applies inside the sandbox.',
  domains: 'Remove it, or move it to your own ~/.claude/settings.json.',
};
const PIN_VARIABLE = "To prevent it, give the variable a value in the policy's env.";

const shorten = (text: string): string =>
  text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;

/** Only a well-formed plain value of a known setting is shown: anything else might hold a secret. */
function about({ origin, route, fault, value }: Entry): Pick<Note, 'file' | 'scope' | 'key' | 'value'> {
  const shown = !route && !fault && typeof value !== 'object';
  const { file, scope, key } = origin;
  const redact = key === 'sandbox.excludedCommands' ? redactCommand : String;
  return {
    file,
    scope,
    key: shorten(key),
    ...(shown && { value: typeof value === 'string' ? redact(shorten(value)) : value }),
  };
}

export function widening(entry: Entry, lock: LockName | null): Note {
  const note = about(entry);
  const how = entry.route?.fromProject ? ` ${entry.route.description}` : '';
  const message = lock
    ? `${note.key} ${CONSEQUENCES[lock]}.${how}`
    : `${note.key} takes effect. ${(entry.route ?? entry.setting)?.description ?? ''}`;
  return { ...note, effect: 'widens', lock, message, remedy: remedyFor(entry, lock) };
}

function remedyFor({ origin, setting, route, meaning }: Entry, lock: LockName | null): string {
  if (origin.scope === 'managed' && origin.file.endsWith(REMOTE_CACHE))
    return 'Remove it from the server-managed settings, or put it in the policy if it is wanted.';
  if (origin.scope === 'managed') return 'Remove it from this file, or put it in the policy if it is wanted.';
  if (route?.fromProject && lock)
    return `${MOVE_VARIABLE[lock === 'domains' ? lock : 'sandbox']} ${PIN_VARIABLE}`;
  let how: string | undefined;
  if (route) how = route.keys.includes(origin.key) ? `set ${origin.key}` : undefined;
  else if (meaning?.list === 'allowedDomains') how = 'set sandbox.network.allowManagedDomainsOnly';
  else if (setting?.lockedBy) how = `set ${setting.lockedBy}`;
  else if (meaning)
    how = `list the path in ${lock ? 'sandbox.credentials.files with mode "deny"' : 'sandbox.filesystem.denyWrite'}`;
  else if (origin.key === 'permissions.defaultMode') how = 'set sandbox.allowUnsandboxedCommands to false';
  else if (setting?.kind === 'boolean') how = `set ${origin.key} to ${setting.widens === 'false'}`;
  else if (lock && setting?.kind === 'list') return 'Remove it, or ask for the policy to list it.';
  const remove = lock ? 'Remove it.' : 'Remove it if it is not wanted.';
  return how ? `${remove} To prevent it, ${how} in the policy.` : remove;
}

export function withoutEffect(entry: Entry, { effect, reason }: Drop): Note {
  const note = about(entry);
  const remedy =
    effect === 'blocked' ? 'Remove it, or ask for the policy to allow it.' : 'Correct or remove it.';
  const lock = effect === 'blocked' ? lockOf(entry) : null;
  return { ...note, effect, lock, message: `${note.key} has no effect, because ${reason}.`, remedy };
}

/** Whether the client's own tools obey the entry, whatever the sandbox makes of it. */
export function reachesTools({ origin, value, fault, mistyped }: Entry, { managed }: Gates): boolean {
  if (origin.key === 'permissions.additionalDirectories') return !fault;
  if (origin.key !== 'permissions.allow' && origin.key !== 'permissions.deny') return false;
  if (origin.scope !== 'managed' && managed.values.get('allowManagedPermissionRulesOnly')?.value === true)
    return false;
  return !fault || (!mistyped && typeof value === 'string' && /^WebFetch\(domain:[^/]*\*/.test(value));
}

/**
 * The note on an entry that the sandbox drops. A permission rule that still binds the client's tools does its main job,
 * so it gets one only where its author may count on it for commands too.
 */
export function droppedNotes(entry: Entry, drop: Drop, gates: Gates): Note[] {
  const note = withoutEffect(entry, drop);
  if (!reachesTools(entry, gates)) return [note];
  if (drop.effect === 'blocked') {
    const use = entry.meaning?.list === 'allowWrite' ? 'edit tools write there' : 'WebFetch tool reach it';
    const message = `${note.key} opens nothing to commands, because ${drop.reason}. It may still let the client's ${use}.`;
    return [{ ...note, message, remedy: 'If commands need it, ask for the policy to allow it.' }];
  }
  if (entry.meaning?.list !== 'denyRead') return [];
  const message = `${note.key} binds the client's file tools but not commands, because ${drop.reason}.`;
  return [
    { ...note, message, remedy: 'Keep it. For commands, add a rule that starts in a folder, such as ~/.' },
  ];
}

export function fileNote(
  source: Pick<SettingsSource, 'file' | 'scope'>,
  message: string,
  remedy: string,
): Note {
  return { file: source.file, scope: source.scope, key: '', effect: 'ignored', lock: null, message, remedy };
}

export function strayNote({ file, reason }: Stray, scope: Note['scope']): Note {
  const message = `The client never reads ${file}, because ${reason}.`;
  return fileNote(
    { file, scope },
    message,
    'Move its settings to a file that the client reads, or delete it.',
  );
}

const isShared = ({ scope, kind }: SettingsSource): boolean => scope === 'managed' && kind !== 'remote';

/** What mends a source that holds no usable settings. */
export function sourceRemedy(source: SettingsSource): string {
  if (source.state === 'invalid') return 'Correct the file: it must be strict JSON.';
  if (source.state === 'unscanned') return source.fix ?? MAKE_READABLE;
  if (source.state !== 'unreadable') return 'Restore its content, or delete it.';
  return isShared(source)
    ? 'Let everyone read it: mode 0644, in folders of mode 0755.'
    : 'Let its user read it.';
}

/** What is wrong with a file as a whole, and its keys that the client does not know. */
export function sourceNotes(source: SettingsSource): Note[] {
  if (source.state === 'absent' || (source.state === 'empty' && !isShared(source))) return [];
  if (source.state !== 'read') {
    const note = fileNote(source, describeSource(source), sourceRemedy(source));
    return [source.state === 'unscanned' ? { ...note, unread: true } : note];
  }
  const notes = SANDBOX_GROUPS.flatMap((group): Note[] => {
    const value = valueAt(source.settings, group.split('.')) ?? {};
    const ignored = (key: string, why: string): Note => ({
      ...fileNote(source, `${key} has no effect, because ${why}.`, 'Correct or remove it.'),
      key,
    });
    if (!isJsonObject(value)) return [ignored(group, 'it must be an object')];
    return Object.keys(value)
      .filter((name) => !/^[_$/]/.test(name))
      .map((name) => `${group}.${name}`)
      .filter((key) => !settingFor(key) && !SANDBOX_GROUPS.includes(key))
      .slice(0, MOST_UNKNOWN_KEYS)
      .map((key) => ignored(shorten(key), 'the client knows no such key there'));
  });
  const { key, certain, expected } = rejectionOf(source) ?? {};
  if (key === undefined) return notes;
  const message = `The client ${certain ? 'skips' : 'may skip'} ${source.file}, because ${key} has a wrong type.`;
  return [
    fileNote(source, message, `Correct ${key}${expected ? `: it must be ${expected}` : ''}.`),
    ...notes,
  ];
}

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
