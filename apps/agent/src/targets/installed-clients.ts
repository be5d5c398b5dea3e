// Where package managers and editors put a client, whichever it is, and which copy a launcher starts. None is run.
import { valueAt, type Client, type Json } from '@lockstep/model';
import { compareVersions } from '@lockstep/settings';
import { jsonOf, textOf, under, type Files } from '../host/files.js';
import type { ClientPlace } from '../host/processes.js';
import type { Root } from '../host/root.js';
import { fileVersion, packagedVersion } from './packaged-version.js';
import { readWrapper } from './wrapper-script.js';

/** What tells one coding agent's files from another's. */
export interface ClientKind {
  target: ClientPlace['target'];
  /** The command. */
  command: string;
  npmPackage: string;
  /** Its names in the distributions' package managers. */
  systemPackages: string[];
  /** The folder that winget makes for it, without the name of the source. */
  wingetPackage: string;
  /** Matches the real path of a program or script that may be this client. */
  program: RegExp;
  /** The copy that a file is part of, where its path alone gives the version. That stays true of a deleted file. */
  namedCopy(path: string): Client | undefined;
  /** The copy that a file is part of, by a manifest near it. */
  describedCopy(files: Files, path: string): Client | undefined;
  /** Matches the copies of which an installer or editor keeps several, and starts the one that it chooses. */
  superseded: RegExp;
  /** In a home folder: where the installer keeps one program for each version. */
  versionsFolder?: string;
  /** The version that a running client has written down for its own process. */
  recordedVersion?(files: Files, configuration: string, pid: number, start: string): string | null;
}

export const VERSION = String.raw`\d{1,9}\.\d{1,9}\.\d{1,9}`;

const SYSTEM_PREFIXES = [
  '/usr',
  '/usr/local',
  '/opt/homebrew',
  '/home/linuxbrew/.linuxbrew',
  '/opt/local',
  '/run/current-system/sw',
];
const MAX_WRAPPERS = 3;
const MAX_VERSIONS = 20;

/** In a home folder. `*` is any text within one name. */
const NPM_ROOTS = [
  '.local/lib',
  '.npm-global/lib',
  '.npm-packages/lib',
  '.nvm/versions/node/*/lib',
  '.config/nvm/versions/node/*/lib',
  '.local/share/nvm/*/lib',
  '.nodenv/versions/*/lib',
  '.n/lib',
  'n/lib',
  '.asdf/installs/nodejs/*/lib',
  '.local/share/mise/installs/node/*/lib',
  ...['.fnm', '.local/share/fnm', 'Library/Application Support/fnm'].map(
    (folder) => `${folder}/node-versions/*/installation/lib`,
  ),
  '.local/share/pnpm/global/*',
  '.config/yarn/global',
  '.bun/install/global',
  'Library/pnpm/global/*',
  'AppData/Roaming/npm',
  'AppData/Roaming/fnm/node-versions/*/installation',
  'AppData/Roaming/nvm/*',
  'AppData/Local/nvm/*',
  'AppData/Local/pnpm/global/*',
  'AppData/Local/Yarn/Data/global',
];
const EDITORS = [
  ...['vscode', 'vscode-insiders', 'vscode-oss', 'cursor', 'windsurf', 'kiro', 'antigravity', 'trae'].flatMap(
    (name) => [`.${name}`, `.${name}-server`],
  ),
  '.vscode-server-insiders',
  '.vscode-remote',
  '.vscodium-server',
  '.openvscode-server',
  '.local/share/code-server',
  '.var/app/com.visualstudio.code/data/vscode',
  '.var/app/com.vscodium.codium/data/codium',
];

/** The copies that every account can run. */
export function systemCopies(files: Files, kind: ClientKind, root: Root): Client[] {
  const withVersion = (copy: Client): Client => ({
    ...copy,
    version: copy.version ?? packagedVersion(files, copy.path, kind, root),
  });
  return distinct([
    ...SYSTEM_PREFIXES.flatMap((prefix) => packageIn(files, kind, under(prefix, 'lib'))),
    ...systemLaunchers(files, kind).map(withVersion),
    ...(process.platform === 'win32' ? wingetCopies(files, kind, String.raw`C:\Program Files`) : []),
  ]);
}

function systemLaunchers(files: Files, kind: ClientKind): Client[] {
  return SYSTEM_PREFIXES.flatMap((prefix) => startedBy(files, kind, under(prefix, 'bin', kind.command)));
}

/** The copies that an account's package managers have installed for it. */
export function packagedCopies(files: Files, kind: ClientKind, home: string): Client[] {
  const prefix = /^\s*prefix\s*=\s*"?([^"\r\n]+)/m.exec(textOf(files, under(home, '.npmrc')))?.[1]?.trim();
  const own = prefix?.replace(/^(~|\$\{HOME\})/, () => home);
  const volta = [
    `.volta/tools/image/packages/${kind.npmPackage}/lib`,
    `AppData/Local/Volta/tools/image/packages/${kind.npmPackage}`,
  ];
  const roots = [...NPM_ROOTS, ...volta].flatMap((pattern) => expand(files, home, pattern));
  return [
    // On Windows a prefix has no `lib`.
    ...[...roots, ...(own ? [under(own, 'lib'), own] : [])].flatMap((each) => packageIn(files, kind, each)),
    ...wingetCopies(files, kind, under(home, 'AppData/Local/Microsoft')),
  ];
}

/** The copies that the commands in an account's own folders start. `more` are other folders in its home. */
export function launchedCopies(files: Files, kind: ClientKind, home: string, more: string[] = []): Client[] {
  const launchers = [
    ...['.local/bin', 'bin', '.nix-profile/bin', ...more].map((folder) => `${folder}/${kind.command}`),
    `.local/bin/${kind.command}.exe`,
    `scoop/apps/${kind.systemPackages[0]}/current/${kind.command}.exe`,
  ];
  return launchers.flatMap((path) => startedBy(files, kind, under(home, path), home));
}

function wingetCopies(files: Files, kind: ClientKind, folder: string): Client[] {
  return expand(files, folder, `WinGet/Packages/${kind.wingetPackage}_*/*.exe`)
    .filter((file) => kind.program.test(file))
    .flatMap((file) => startedBy(files, kind, file));
}

/** An account's copies: those that are installed for it, and those that it was seen to run. */
export function withPlaces(
  files: Files,
  kind: ClientKind,
  installed: readonly Client[],
  places: readonly ClientPlace[],
  isJudged: (client: Client) => boolean,
): Client[] {
  const own = places.filter(({ target }) => target === kind.target);
  const seen = own.map(({ path, version = null, processes = [] }) => {
    // Of any other copy it would only make each start and end of a session a change to report.
    const running = processes.length > 0 && !isJudged({ path, version });
    return { path, version, ...(running && { running }) };
  });
  const isKnownElsewhere = ({ path, version }: Client): boolean =>
    version === null &&
    (own.some((place) => place.path === path && place.file) || isSystemCopy(files, kind, path));
  return distinct([...installed.filter((copy) => !isKnownElsewhere(copy)), ...seen]);
}

/** Whether the device's own scan lists this file, with the version that only it can ask the package manager for. */
export function isSystemCopy(files: Files, kind: ClientKind, file: string): boolean {
  return systemLaunchers(files, kind).some(({ path }) => path === file);
}

export function packageIn(files: Files, kind: ClientKind, root: string): Client[] {
  const { path, stats } = files.find(under(root, 'node_modules', kind.npmPackage));
  return stats
    ? [{ path, version: versionAt(manifestAt(files, under(path, 'package.json')), 'version') }]
    : [];
}

/** The copy that the file at a real path is part of, if anything says which that is. */
export function copyAround(files: Files, kind: ClientKind, path: string): Client | undefined {
  // A package's program may lie in a package of its own for the platform, inside it or beside it.
  const inPackage = new RegExp(`/node_modules/${kind.npmPackage}(-(linux|darwin|win32)-[^/]+)?(/|$)`);
  const at = path.replaceAll('\\', '/').search(inPackage);
  const [installed] = at < 0 ? [] : packageIn(files, kind, path.slice(0, at));
  return installed ?? kind.namedCopy(path) ?? kind.describedCopy(files, path);
}

/** The copies that a command may start: itself, what it links to, or what it names if it is a script. */
function startedBy(files: Files, kind: ClientKind, file: string, home?: string, depth = 0): Client[] {
  const { path, stats, obstacle } = files.find(file);
  if (obstacle && files.find(folderOf(file)).stats) return [{ path: file, version: null }];
  if (!stats?.isFile()) return [];
  const copy = copyAround(files, kind, path);
  if (copy) return [copy];
  const wrapper = depth < MAX_WRAPPERS ? readWrapper(files, path, home) : undefined;
  if (!wrapper) return [{ path, version: fileVersion(path) }];

  const named = wrapper.paths
    .filter((each) => kind.program.test(each) && files.find(each).path !== path)
    .flatMap((each) => startedBy(files, kind, each, home, depth + 1));
  const isInstallers = home !== undefined && file === under(home, '.local/bin', kind.command);
  const versions = [
    ...wrapper.paths.flatMap((each) => /^.*\/versions(?=\/|$)/.exec(each) ?? []),
    ...(home !== undefined && kind.versionsFolder && (isInstallers || wrapper.namesVersionsFolder)
      ? [under(home, kind.versionsFolder)]
      : []),
  ].flatMap((folder) => versionsIn(files, folder));
  const pinned = versions.filter(({ version }) => wrapper.versions.includes(version ?? ''));
  // A script that neither names a version nor sorts them may start any.
  const chosen = wrapper.sorts ? newest(versions) : named.length + pinned.length > 0 ? [] : versions;
  const all = [...named, ...pinned, ...chosen];
  return all.length > 0 ? all : [{ path, version: null }];
}

/** The entries of a folder that are named after their versions, oldest first. */
export function versionsIn(files: Files, folder: string): Client[] {
  if (!files.find(folder).stats) return [];
  const name = new RegExp(`^(${VERSION})(-[0-9a-f]+)?$`);
  const copies = files
    .list(folder)
    .names.map((each) => ({ path: under(folder, each), version: name.exec(each)?.[1] ?? null }))
    .filter(({ version }) => version !== null)
    .sort(byVersion);
  return copies.length > MAX_VERSIONS ? [...copies.slice(0, MAX_VERSIONS - 1), ...newest(copies)] : copies;
}

/**
 * An extension's folders, each with the extension's version. An editor leaves superseded copies on disk for a while,
 * and its own list says which one it loads.
 */
export function editorExtensions(files: Files, home: string, id: string): Client[] {
  const pattern = new RegExp(`^${id.replace('.', '\\.')}-(${VERSION})`, 'i');
  return EDITORS.map((editor) => under(home, editor, 'extensions')).flatMap((folder) => {
    if (!files.find(folder).stats) return [];
    const obsolete = jsonOf(files, under(folder, '.obsolete')) as Json;
    const names = files
      .list(folder)
      .names.filter((name) => pattern.test(name) && valueAt(obsolete, [name]) !== true);
    const copy = (name: string): Client => ({
      path: under(folder, name),
      version: pattern.exec(name)?.[1] ?? null,
    });
    const list = textOf(files, under(folder, 'extensions.json'));
    const loaded = names.filter((name) => list.includes(`${name}"`));
    return loaded.length > 0 ? loaded.map(copy) : newest(names.map(copy));
  });
}

/** The paths in `folder` that exist and match `pattern`, in which each name may have one `*`. */
export function expand(files: Files, folder: string, pattern: string): string[] {
  const [name = '', ...rest] = pattern.split('/');
  const [before = '', after] = name.split('*');
  const names =
    after === undefined
      ? [name]
      : files.list(folder).names.filter((each) => each.startsWith(before) && each.endsWith(after));
  return names
    .map((each) => under(folder, each))
    .filter((path) => files.find(path).stats)
    .flatMap((path) => (rest.length === 0 ? [path] : expand(files, path, rest.join('/'))));
}

/** A manifest that is not there is not watched either. */
export function manifestAt(files: Files, path: string): Json {
  return ((files.find(path).stats && jsonOf(files, path)) as Json | undefined) ?? null;
}

export function versionAt(manifest: Json, key: string): string | null {
  const text = valueAt(manifest, [key]);
  return (typeof text === 'string' && new RegExp(`^${VERSION}`).exec(text)?.[0]) || null;
}

/** For paths of any system. */
export function folderOf(path: string): string {
  return path.replace(/[\\/][^\\/]*$/, '');
}

export function newest(copies: readonly Client[]): Client[] {
  return copies.toSorted(byVersion).slice(-1);
}

/** Oldest first, and before those the ones of no known version. */
export function byVersion(a: Pick<ClientPlace, 'version'>, b: Pick<ClientPlace, 'version'>): number {
  return compareVersions(a.version ?? '0.0.0', b.version ?? '0.0.0') ?? 0;
}

/** A path may come twice: with the version that lies there now, and with the one that still runs. */
export function distinct<Copy extends Pick<ClientPlace, 'path' | 'version'>>(
  copies: readonly Copy[],
): Copy[] {
  return [...new Map(copies.map((copy) => [`${copy.version} ${copy.path}`, copy])).values()];
}
