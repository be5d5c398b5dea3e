// Which of a project's settings files matter to a scan only through their own notes.
import { entriesOf } from '../sources/entries.js';
import type { SettingsSource } from '../sources/source.js';
import { isWildcardDeny } from './wildcard-denies.js';

/** None of these declares an extension, or turns one off. A key that is not listed may. */
const PLAIN_KEYS = [
  '$schema',
  'attribution',
  'enableAllProjectMcpServers',
  'enabledMcpjsonServers',
  'env',
  'includeCoAuthoredBy',
  'model',
  'outputStyle',
  'permissions',
  'sandbox',
];

/** Whether a scan that has the file's notes may leave the file out of its snapshot. */
export function isSelfContained(source: SettingsSource): boolean {
  if (source.state !== 'read') return source.state === 'absent';
  return (
    Object.keys(source.settings).every((key) => PLAIN_KEYS.includes(key)) &&
    // What these match is searched for on the disk.
    !entriesOf(source).some(isWildcardDeny)
  );
}
