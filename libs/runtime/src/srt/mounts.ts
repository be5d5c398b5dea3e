// Two corrections to the way srt turns read grants into mounts on Linux.
import { lstatSync, type Stats } from 'node:fs';
import type { FilesystemConfig } from '@anthropic-ai/sandbox-runtime';
import { containsPath, hasGlob } from '@lockstep/settings';
import { realLocation } from '../host/paths.js';
import { literal, plainPaths } from '../launch/scratch.js';

/** @param expand Gives `allowRead` as srt expands it. It is called only if there is a wildcard. */
export function forMounts(rules: FilesystemConfig, expand: () => string[]): FilesystemConfig {
  const { allowRead = [], allowWrite, denyRead } = rules;
  const wild = allowRead.some((entry) => typeof entry === 'string' && hasGlob(entry));
  // A link that a wildcard matches would be mounted with the content of wherever its maker pointed it.
  const matched = wild ? expand().filter((path) => statsOf(path)?.isSymbolicLink() === false) : [];
  const readable = [...new Set([...plainPaths(allowRead), ...matched])];
  // In a denied folder srt mounts read grants last, so one above a writable folder makes that read-only. Denying
  // the writable folder as well has it mounted again, on top.
  const buried = plainPaths(allowWrite).filter(
    (path) =>
      readable.some((grant) => grant !== path && containsPath(grant, path)) &&
      statsOf(path)?.isDirectory() &&
      realLocation(path) === path,
  );
  return { ...rules, allowRead: readable.map(literal), denyRead: [...denyRead, ...buried.map(literal)] };
}

function statsOf(path: string): Stats | null {
  try {
    return lstatSync(path);
  } catch {
    return null;
  }
}
