// A placeholder that is a file would show in `git status`, so the repository's own list of ignored files names it for
// as long as it exists. A sandboxed command can change that list and its folder, so no link is followed.
import { closeSync, constants, fstatSync, mkdirSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join, relative } from 'node:path';
import { containsPath } from '@lockstep/settings';
import type { Repository } from '../planning/caller.js';

const MAX_BYTES = 1 << 20;

/** Two lines of `info/exclude`. The note says whose the pattern is, since all worktrees share the list. */
export interface Exclusion {
  file: string;
  /** The git folder's `info`. */
  folder: string;
  note: string;
  pattern: string;
}

export function exclusionFor(file: string, repository: Repository | null): Exclusion | null {
  if (!repository || !containsPath(repository.top, file) || file.includes('\n')) return null;
  // A launch through the helper needs nothing else of this module, which is slow to load.
  const { createHash } = process.getBuiltinModule('node:crypto');
  const id = createHash('sha256').update(file).digest('hex').slice(0, 12);
  return {
    file,
    folder: join(repository.store, 'info'),
    note: `# Lockstep's placeholder ${id}. This line and the next go when it does.`,
    pattern: `/${relative(repository.top, file).replace(/[\\*?[]/g, '\\$&')}`,
  };
}

/** It never fails: at worst git lists an empty file. */
export function exclude({ folder, note, pattern }: Exclusion): void {
  const { O_RDWR, O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = constants;
  const opened: number[] = [];
  try {
    mkdirSync(folder, { recursive: true });
    opened.push(openSync(folder, O_DIRECTORY | O_NOFOLLOW));
    const list = openSync(
      `/proc/self/fd/${opened[0]}/exclude`,
      O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
    );
    opened.push(list);
    const stats = fstatSync(list);
    const text = stats.isFile() && stats.size < MAX_BYTES ? readFileSync(list, 'utf8') : note;
    if (!text.includes(note)) writeSync(list, `${/(^|\n)$/.test(text) ? '' : '\n'}${note}\n${pattern}\n`);
  } catch {
    return;
  } finally {
    opened.forEach((file) => closeSync(file));
  }
}

/**
 * A shell function that takes the two lines out, unless the file is still an empty placeholder. It reads the
 * variables of `exclusionVariables`, and does nothing without them.
 */
export const UNEXCLUDE = String.raw`
unexclude() (
  [ -n "$EXCLUDED" ] || exit
  if [ -f "$EXCLUDED" ] && [ -k "$EXCLUDED" ] && [ ! -s "$EXCLUDED" ]; then exit; fi
  cd -P "$INFO" && [ "$PWD" = "$INFO" ] || exit
  list=$(dd if=exclude iflag=nofollow,nonblock bs=1M count=1) || exit
  case $list in *"$NOTE"*) ;; *) exit ;; esac
  kept=$(printf '%s\n' "$list" | awk '$0 == ENVIRON["NOTE"] { getline; next } { print }') || exit
  printf '%s\n' "$kept" | dd of=exclude oflag=nofollow,nonblock conv=nocreat
)`;

export function exclusionVariables(exclusion: Exclusion | null | undefined): Record<string, string> {
  return exclusion ? { EXCLUDED: exclusion.file, INFO: exclusion.folder, NOTE: exclusion.note } : {};
}
