// Installed Claude Code clients and their versions, from their files alone: none is run.
import { dirname } from 'node:path';
import { valueAt, type Client, type Json } from '@lockstep/model';
import { compareVersions } from '@lockstep/settings';
import { jsonOf, textOf, under, type Files } from '../../host/files.js';
import type { ClientPlace } from '../../host/processes.js';
import { npmRoots, distinct, SYSTEM_PREFIXES } from '../installed-clients.js';

const PACKAGE = '@anthropic-ai/claude-code';
const VERSION = String.raw`\d{1,9}\.\d{1,9}\.\d{1,9}`;
const EXTENSION = new RegExp(`^anthropic\\.claude-code-(${VERSION})`, 'i');

const LAUNCHERS = ['.local/bin/claude', '.local/bin/claude.exe', 'bin/claude'];
const NATIVE_VERSIONS = '.local/share/claude/versions';
const DESKTOP_VERSIONS = ['Library/Application Support', '.config', 'AppData/Roaming'].map(
  (each) => `${each}/Claude/claude-code`,
);
const EDITORS = [
  ...['vscode', 'vscode-insiders', 'vscode-oss', 'cursor', 'windsurf', 'kiro', 'antigravity', 'trae'].flatMap(
    (name) => [`.${name}`, `.${name}-server`],
  ),
  '.vscode-server-insiders',
  '.vscode-remote',
  '.vscodium-server',
  '.local/share/code-server',
  '.var/app/com.visualstudio.code/data/vscode',
];

export function systemClients(files: Files): Client[] {
  return distinct([
    ...SYSTEM_PREFIXES.flatMap((prefix) => packageIn(files, under(prefix, 'lib'))),
    ...SYSTEM_PREFIXES.flatMap((prefix) => launcher(files, under(prefix, 'bin/claude'))),
  ]);
}

export function accountClients(files: Files, home: string, places: readonly ClientPlace[] = []): Client[] {
  const launchers = LAUNCHERS.flatMap((path) => launcher(files, under(home, path)));
  // The installer keeps earlier versions beside the one that its launcher names.
  const native = launchers.length > 0 ? [] : newestIn(files, under(home, NATIVE_VERSIONS));
  return distinct([
    ...[under(home, '.claude/local'), ...npmRoots(files, home, PACKAGE)].flatMap((root) =>
      packageIn(files, root),
    ),
    ...launchers,
    ...native,
    ...places.flatMap(({ target, path }) => (target === 'claude-code' ? launcher(files, path) : [])),
    ...DESKTOP_VERSIONS.flatMap((folder) => newestIn(files, under(home, folder))),
    ...EDITORS.flatMap((editor) => extensionsIn(files, under(home, editor, 'extensions'))),
  ]);
}

function packageIn(files: Files, root: string): Client[] {
  const { path, stats } = files.find(under(root, 'node_modules', PACKAGE));
  if (!stats) return [];
  const version = valueAt(jsonOf(files, under(path, 'package.json')) as Json, ['version']);
  return [{ path, version: versionIn(typeof version === 'string' ? version : '', `^(${VERSION})`) }];
}

function launcher(files: Files, file: string): Client[] {
  const { path, stats, obstacle } = files.find(file);
  if (obstacle && files.find(dirname(file)).stats) return [{ path: file, version: null }];
  if (!stats?.isFile()) return [];
  const [, root] = /^(.*)[\\/]node_modules[\\/]@anthropic-ai[\\/]claude-code/.exec(path) ?? [];
  const installed = root === undefined ? [] : packageIn(files, root);
  if (installed.length > 0) return installed;
  const version = versionIn(path, `/(?:claude/versions|claude-code(?:@\\w+)?)/(${VERSION})(?:/|$)`);
  return [{ path, version: version ?? (path === '/usr/bin/claude' ? debianVersion(files) : null) }];
}

function debianVersion(files: Files): string | null {
  const entry =
    /^Package: claude-code\n(?:.+\n)+/m.exec(textOf(files, '/var/lib/dpkg/status', 64))?.[0] ?? '';
  return versionIn(entry, `\\nVersion: (?:\\d+:)?(${VERSION})`);
}

function newestIn(files: Files, folder: string): Client[] {
  if (!files.find(folder).stats) return [];
  const copies = files
    .list(folder)
    .names.map((name) => ({ path: under(folder, name), version: versionIn(name, `^(${VERSION})$`) }));
  return newest(copies.filter(({ version }) => version !== null));
}

/** An editor leaves superseded copies on disk for a while. Its own list says which one it loads. */
function extensionsIn(files: Files, folder: string): Client[] {
  if (!files.find(folder).stats) return [];
  const obsolete = jsonOf(files, under(folder, '.obsolete')) as Json;
  const names = files
    .list(folder)
    .names.filter((name) => EXTENSION.test(name) && valueAt(obsolete, [name]) !== true);
  const copy = (name: string): Client => ({
    path: under(folder, name),
    version: EXTENSION.exec(name)?.[1] ?? null,
  });
  const list = textOf(files, under(folder, 'extensions.json'));
  const loaded = names.filter((name) => list.includes(`${name}"`));
  return loaded.length > 0 ? loaded.map(copy) : newest(names.map(copy));
}

function newest(copies: readonly Client[]): Client[] {
  return copies.toSorted((a, b) => compareVersions(b.version ?? '', a.version ?? '') ?? 0).slice(0, 1);
}

function versionIn(text: string, pattern: string): string | null {
  return new RegExp(pattern).exec(text)?.[1] ?? null;
}
