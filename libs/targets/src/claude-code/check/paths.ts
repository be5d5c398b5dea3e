// Path entries that name something other than what was meant, or nothing.
import { error, note, quoted, warning, type JsonObject, type KeyPath, type Remark } from '@lockstep/model';
import {
  coversPath,
  denialsOf,
  entriesIn,
  isOn,
  keysHolding,
  patternOf,
  SEALS,
  settingFor,
  spellingOf,
  takesEffect,
  type ListEntry,
} from '@lockstep/settings';

const VARIABLE = /\$[{(A-Za-z_]|%\w+%/;
const HOME_VARIABLE = /^\/*(\$HOME\b|\$\{HOME\}|\$env:USERPROFILE|%USERPROFILE%|%HOMEPATH%)/i;

export function* checkPaths(settings: JsonObject): Generator<Remark> {
  for (const entry of entriesIn(settings, ...keysHolding('readPath', 'writePath'))) {
    const remark = checkVariable(entry.text, entry.at) ?? checkSpelling(entry) ?? checkReach(entry);
    if (remark) yield remark;
  }
  const denials = denialsOf(settings);
  for (const entry of entriesIn(settings, 'sandbox.filesystem.allowRead', 'sandbox.filesystem.allowWrite')) {
    const { at, key, text } = entry;
    const pattern = patternOf(entry);
    const over = denials.filter((denial) => coversPath(denial.pattern, pattern));
    const seal = over.find(
      (denial) => denial.key === SEALS || (denial.key.endsWith('filesystem.deny') && key.endsWith('Write')),
    );
    if (seal) {
      yield warning(
        'never-applies',
        at,
        `${quoted(text)} can never apply: it does not reopen ${quoted(seal.text)} in ${seal.key}.`,
      );
    } else if (key.endsWith('Write') && over[0] && over[0].obstacle?.kind !== 'projects') {
      const message = `What is writable is readable, so ${quoted(text)} reopens the denied ${quoted(over[0].text)}.`;
      yield warning('write-reopens-read', at, message, 'Remove one of the two.');
    } else if (key.endsWith('Read') && over[0]?.pattern.path === pattern.path) {
      yield warning(
        'never-applies',
        at,
        `${quoted(text)} is both denied and allowed; the allow wins, so the deny never applies.`,
      );
    } else if (
      key.endsWith('Read') &&
      denials.length === 0 &&
      !isOn(settings, 'permissions.blockReadsOutsideWorkingDirectories')
    ) {
      const message = `allowRead is no allowlist: it reopens denied paths, and what is not denied is readable anyway.`;
      yield note('redundant', at, message, 'To close everything else, deny the folder above it.');
    }
  }
}

export function checkVariable(text: string, at: KeyPath): Remark | null {
  if (!VARIABLE.test(text)) return null;
  const mended = text.replace(HOME_VARIABLE, '~').replaceAll('\\', '/');
  const fix = VARIABLE.test(mended)
    ? 'Write the path out; ~/ stands for the home folder.'
    : `Write ${quoted(mended)}.`;
  return error('path-variable', at, `Variables are not expanded, so ${quoted(text)} matches nothing. ${fix}`);
}

function checkSpelling({ at, text }: ListEntry): Remark | null {
  const invalid = (cause: string, fix: string): Remark =>
    error('invalid-path', at, `${quoted(text)} ${cause}.`, fix);
  const odd = (cause: string, fix: string): Remark =>
    warning('odd-path', at, `${quoted(text)} ${cause}.`, fix);
  if (text.trim() === '') return invalid('is empty', 'Write a path, or remove the entry.');
  if (/\p{Cc}/u.test(text)) return invalid('holds a control character', 'Write one path in each entry.');
  if (/^~[^/]/.test(text))
    return invalid(
      'is not under a home folder: only ~/ is expanded',
      'Start it with ~/ and use forward slashes.',
    );
  if (/^[A-Za-z]:[\\/]|\\/.test(text))
    return odd(
      'looks like a Windows path, which names nothing on macOS, Linux or WSL',
      'Use forward slashes; in WSL, C: is /mnt/c.',
    );
  if (text !== text.trim())
    return odd('starts or ends with a space, which counts as part of the name', 'Remove the space.');
  return /[,; ]~\/|, ?\//.test(text)
    ? odd('looks like several paths in one entry', 'Give each its own list item.')
    : null;
}

function checkReach(entry: ListEntry): Remark | null {
  const { at, key, text } = entry;
  const pattern = patternOf(entry);
  const writes = settingFor(key)?.holds === 'writePath';
  if (!takesEffect(pattern, writes ? 'write' : 'read', 'linux')) {
    const rule = writes ? 'a write list takes no wildcard' : 'a wildcard counts only below a first folder';
    const fix = writes ? 'Name each folder or file.' : 'Start it at a folder, as in ~/**/*.pem.';
    return warning(
      'no-effect-on-linux',
      at,
      `${quoted(text)} has no effect on Linux and WSL, where ${rule}.`,
      fix,
    );
  }
  const grants = writes && !key.endsWith('denyWrite');
  if (!grants || !['/', '~'].includes(spellingOf(pattern))) return null;
  const message = `With ${quoted(text)} writable, commands can plant programs that later run outside the sandbox.`;
  return warning('broad-write', at, message, 'Name the cache and build folders that are needed.');
}
