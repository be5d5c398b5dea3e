// Installed copies of the Codex CLI and their versions, from their files alone: none is run.
import type { Client } from '@lockstep/model';
import { isJudgedCodex } from '@lockstep/targets';
import { under, type Files } from '../../host/files.js';
import type { ClientPlace } from '../../host/processes.js';
import type { Root } from '../../host/root.js';
import {
  editorExtensions,
  expand,
  folderOf,
  launchedCopies,
  manifestAt,
  packagedCopies,
  systemCopies,
  VERSION,
  versionAt,
  withPlaces,
  type ClientKind,
} from '../installed-clients.js';

/** Homebrew, Scoop, mise and Codex's own installer; Nix. */
const NAMED = new RegExp(`/(?:codex/|releases/|\\w{32}-codex-)(${VERSION})[/-]`);
/** In `/Applications`, or in a home's own. The older layout has no manifest. */
const IN_DESKTOP_APPS = ['Codex.app', 'ChatGPT.app'].flatMap((app) =>
  ['codex-cli/bin/codex', 'codex'].map((program) => `Applications/${app}/Contents/Resources/${program}`),
);

export const CODEX: ClientKind = {
  target: 'codex',
  command: 'codex',
  npmPackage: '@openai/codex',
  systemPackages: ['codex', 'openai-codex', 'openai-codex-bin'],
  wingetPackage: 'OpenAI.Codex',
  // A release's download is named after its platform.
  program: /(^|[\\/])(codex(-(x86_64|aarch64)-[\w-]+)?(\.exe|\.js)?|\.codex-wrapped)$/,
  superseded: /\/(openai\.chatgpt-|standalone\/releases\/)/,

  namedCopy(path) {
    const version = NAMED.exec(path.replaceAll('\\', '/'))?.[1];
    return version ? { path, version } : undefined;
  },

  // A release has its manifest beside `bin`, and an editor's extension beside the program.
  describedCopy(files, path) {
    const folder = folderOf(path.replace(/(?<=\/codex-cli\/)CodexCLI\.app\/.*/, 'bin/codex'));
    const [version] = [folder, folderOf(folder)].flatMap(
      (each) => versionAt(manifestAt(files, under(each, 'codex-package.json')), 'version') ?? [],
    );
    return version ? { path, version } : undefined;
  },
};

export function systemCodexClients(files: Files, root: Root): Client[] {
  return [...systemCopies(files, CODEX, root), ...bundled(files, '/', IN_DESKTOP_APPS)];
}

export function accountCodexClients(
  files: Files,
  home: string,
  places: readonly ClientPlace[] = [],
): Client[] {
  const installed = [
    ...packagedCopies(files, CODEX, home),
    ...launchedCopies(files, CODEX, home, ['.cargo/bin']),
    ...bundled(files, home, IN_DESKTOP_APPS),
    // The extension's own version says nothing of the Codex in it.
    ...editorExtensions(files, home, 'openai.chatgpt').flatMap(({ path }) =>
      bundled(files, path, ['bin/*/codex', 'bin/*/codex.exe']),
    ),
  ];
  return withPlaces(files, CODEX, installed, places, isJudgedCodex);
}

function bundled(files: Files, folder: string, patterns: string[]): Client[] {
  return patterns
    .flatMap((pattern) => expand(files, folder, pattern))
    .map((file) => files.find(file))
    .filter(({ stats }) => stats?.isFile())
    .map(({ path }) => CODEX.describedCopy(files, path) ?? { path, version: null });
}
