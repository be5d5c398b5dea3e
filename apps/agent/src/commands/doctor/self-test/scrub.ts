// Makes a program's or a scan's words safe for a bug report. What is not known to be the system's own is taken out.
import { hostname } from 'node:os';
import { delimiter, dirname } from 'node:path';
import { valueAt, type PolicyContent } from '@lockstep/model';
import { findInstall } from '@lockstep/runtime';
import { callingAccount } from '../../../host/accounts.js';
import { describeMachine } from '../../../host/machine.js';
import type { Root } from '../../../host/root.js';
import type { Scan } from '../../../scan/scan.js';

export type Scrub = (text: string) => string;

export interface PrivateWords {
  /** Of accounts and hosts. */
  names: string[];
  /** Those that are known beforehand, so that one with a space in it goes whole. */
  paths: string[];
}

const MAX_LENGTH = 1000;
const SYSTEM_PATH =
  /^(\/(usr\/)?s?bin(\/[\w.-]+)?|\/proc\/(self|sys)[\w/]*|\/proc|\/dev\/null|\/etc\/(claude-code|wsl\.conf)|HKLM\\SOFTWARE\\Policies\\ClaudeCode)$/;
/** Where a word ends, with the punctuation that may close a clause. */
const WORD = /[^\s"'`(),;]*[^\s"'`(),;.:]/g;
const ADDRESS = /@|\d+(\.\d+){3}|[\da-f]*:[\da-f]*:[\da-f]*:|::|[\w-]\.[a-z][\w-]+/i;
/** These have dots as a host's name does: the keys of settings, and the trial's own hosts. */
const OWN_NAME =
  /^(sandbox\.(network\.|filesystem\.)?\w*[A-Z]\w*|sandbox\.enabled|env\.[A-Z_]+|[\w-]+\.lockstep\.example(:\d+)?)$/;
const TOKEN = /[\w+=-]{32}/;

export function scrubber({ names, paths }: PrivateWords): Scrub {
  const known = paths.filter((path) => path.length > 1 && !SYSTEM_PATH.test(path));
  return (text) => {
    let rest = text.replaceAll(/\s+/g, ' ');
    // The slash makes the rest of the path go too, below.
    for (const path of longestFirst(known)) rest = rest.replaceAll(path, '/-');
    rest = rest.replaceAll(WORD, (word) => {
      if (/[\\/]/.test(word)) return SYSTEM_PATH.test(word) ? word : '[path]';
      return (ADDRESS.test(word) && !OWN_NAME.test(word)) || TOKEN.test(word) ? '[withheld]' : word;
    });
    for (const name of longestFirst(names)) {
      const literal = name.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&');
      rest = rest.replaceAll(new RegExp(`(?<![\\p{L}\\d])${literal}(?![\\p{L}\\d])`, 'giu'), '[name]');
    }
    return rest.slice(0, MAX_LENGTH);
  };
}

const longestFirst = (words: readonly string[]): string[] =>
  [...new Set(words)].filter(Boolean).sort((a, b) => b.length - a.length);

/** The client's own names for its files, which are the same for everyone. */
const CLIENT_FILE =
  /[\\/](\.claude\.json|\.mcp\.json|(remote-)?settings(\.local)?\.json|skills|agents|commands|plugins)$/;

/**
 * Why an account is in doubt, in a sentence. Its reason names projects, whose folders may have spaces that would
 * carry words past `scrub`. So only the parts that Lockstep wrote are taken from it.
 */
export function causeOfDoubt(reason: string, scrub: Scrub): string {
  const [, version] = /^The client .* is (\d[\d.]*)\S*; /s.exec(reason) ?? [];
  if (version) return `A client is ${version}, which is too old.`;
  if (reason.startsWith('The version of the client')) return 'The version of a client is not known.';
  if (/, because the file system at .* does not answer/s.test(reason)) return 'A mount does not answer.';
  const [, path, why] = /^Lockstep did not read (.*), because (.*?)\.( |$)/s.exec(reason) ?? [];
  if (path === undefined || why === undefined) return 'The cause may name a user, so it is withheld.';
  const file = CLIENT_FILE.exec(path)?.[1];
  const what = path.includes(', the home of ') ? 'A home' : file ? `A user's "${file}"` : 'A file or folder';
  return `${what} was not read, because ${scrub(why)}.`;
}

export function privateWords(
  root: Root,
  { device, accounts }: Scan,
  { settings }: PolicyContent,
): PrivateWords {
  const everyone = [...accounts.map(({ account }) => account), callingAccount(root) ?? []].flat();
  // The system's own accounts are the same everywhere, and have names such as "sync".
  const people = everyone.filter(({ uid }) => uid < 0 || uid >= 500);
  const hosts = [hostname(), describeMachine(root).hostname].flatMap((name) => [
    name,
    name.split('.')[0] ?? '',
  ]);
  const programs = ['bwrapPath', 'socatPath'].map((key) => valueAt(settings, ['sandbox', key]));
  const { PATH = '', TMPDIR } = process.env;
  const paths = [root.folder, __dirname, findInstall(), dirname(process.execPath), TMPDIR, ...programs];
  const scanned = [
    ...device.evaluation.findings.map(({ file }) => file),
    ...device.clients.map(({ path }) => path),
  ];
  return {
    names: [...people.map(({ name }) => name), ...hosts],
    paths: [...paths, ...scanned, ...PATH.split(delimiter), ...people.map(({ home }) => home)].filter(
      (path) => typeof path === 'string',
    ),
  };
}
