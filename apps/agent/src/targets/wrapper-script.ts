// What a script that stands in for a client's command may start. It is read, never run.
import { posix } from 'node:path';
import { textOf, type Files } from '../host/files.js';

export interface Wrapper {
  /** The absolute paths in it, as far as they can be told without running it. */
  paths: string[];
  /** Everything in it that looks like a version. */
  versions: string[];
  namesVersionsFolder: boolean;
  /** It takes the newest of something. */
  sorts: boolean;
}

const MAX_BYTES = 64 * 1024;
const MAX_PATHS = 20;
const MAX_VALUE = 1024;

const OWN_FOLDER = /\$\(dirname (-- )?"?(\$0|\$\{BASH_SOURCE\[0\]\})"?\)|\$\{0%\/\*\}|\$basedir\b/g;
const VARIABLE = /\$\{(\w+):-([^{}]{0,200})\}|\$\{(\w+)\}|\$(\w+)/g;
const ASSIGNMENT = /^\s*(?:export |local |readonly )?(\w+)=(\S*)/;
const NEWEST =
  /\b(sort -V|ls -\w{0,4}v\w{0,4})\b.*\btail\b|\b(sort -(Vr|rV)|ls -\w{0,4}t\w{0,4})\b.*\bhead\b/;

/** Undefined for a file that is no script. `file` is a real path. */
export function readWrapper(files: Files, file: string, home: string | undefined): Wrapper | undefined {
  const text = (files.find(file).stats?.size ?? Infinity) <= MAX_BYTES ? textOf(files, file) : '';
  if (!text.startsWith('#!')) return undefined;
  const values = new Map(home === undefined ? [] : [['HOME', home]]);
  const lines = text.split('\n').map((line) => line.slice(0, MAX_VALUE).replace(/(^|\s)#.*/, ''));
  const expanded = lines.map((line) => {
    const plain = line
      .replace(OWN_FOLDER, () => posix.dirname(file))
      .replace(/(?<=^|[\s=(])~(?=\/)/g, '$HOME')
      .replaceAll(/["']/g, '');
    // Twice, for a variable inside another's default.
    const whole = withValues(withValues(plain, values), values);
    const [, name, value] = ASSIGNMENT.exec(whole) ?? [];
    if (name !== undefined && value !== undefined) values.set(name, value);
    return whole;
  });
  const script = expanded.join('\n');
  const paths = script.match(/(?<=^|[\s=(])\/[^\s;|&)<>]+/g) ?? [];
  return {
    paths: [...new Set(paths.map((path) => posix.normalize(path)))]
      .filter((path) => /claude|codex|cli\.js|versions/.test(path))
      .slice(0, MAX_PATHS),
    versions: script.match(/\b\d{1,9}\.\d{1,9}\.\d{1,9}\b/g) ?? [],
    namesVersionsFolder: /\/versions\b/.test(script),
    sorts: expanded.some((line) => NEWEST.test(line)),
  };
}

function withValues(line: string, values: ReadonlyMap<string, string>): string {
  const replaced = line.replace(
    VARIABLE,
    (whole, defaulted?: string, fallback?: string, braced?: string, bare?: string) =>
      values.get(defaulted ?? braced ?? bare ?? '') ?? fallback ?? whole,
  );
  return replaced.slice(0, MAX_VALUE);
}
