// Installed copies of the Codex CLI and their versions, from their files alone: none is run.
import { valueAt, type Client, type Json } from '@lockstep/model';
import { jsonOf, under, type Files } from '../../host/files.js';
import { distinct, npmRoots, SYSTEM_PREFIXES } from '../installed-clients.js';

const PACKAGE = '@openai/codex';
const LAUNCHERS = ['.local/bin/codex', '.cargo/bin/codex', 'bin/codex'];

export function systemCodexClients(files: Files): Client[] {
  return distinct([
    ...SYSTEM_PREFIXES.flatMap((prefix) => packageIn(files, under(prefix, 'lib'))),
    ...SYSTEM_PREFIXES.flatMap((prefix) => launcher(files, under(prefix, 'bin/codex'))),
  ]);
}

export function accountCodexClients(files: Files, home: string): Client[] {
  return distinct([
    ...npmRoots(files, home, PACKAGE).flatMap((root) => packageIn(files, root)),
    ...LAUNCHERS.flatMap((path) => launcher(files, under(home, path))),
  ]);
}

function packageIn(files: Files, root: string): Client[] {
  const { path, stats } = files.find(under(root, 'node_modules', PACKAGE));
  return stats ? [{ path, version: versionFrom(files, under(path, 'package.json')) }] : [];
}

function launcher(files: Files, file: string): Client[] {
  const { path, stats } = files.find(file);
  if (!stats?.isFile()) return [];
  const [, root] = /^(.*?)\/node_modules\/@openai\/codex\//.exec(path) ?? [];
  const installed = root === undefined ? [] : packageIn(files, root);
  if (installed.length > 0) return installed;
  // A release has its manifest beside `bin`. Homebrew names the folder after the version.
  const manifest = path.replace(/\/bin\/codex$/, '/codex-package.json');
  const [, inName = null] = /\/(?:codex|releases)\/(\d{1,9}\.\d{1,9}\.\d{1,9})[/-]/.exec(path) ?? [];
  return [{ path, version: (manifest === path ? null : versionFrom(files, manifest)) ?? inName }];
}

function versionFrom(files: Files, manifest: string): string | null {
  const version = valueAt(jsonOf(files, manifest) as Json, ['version']);
  return (typeof version === 'string' && /^\d{1,9}\.\d{1,9}\.\d{1,9}/.exec(version)?.[0]) || null;
}
