// Installed Claude Code clients and their versions, from their files alone: none is run.
import { valueAt, type Client } from '@lockstep/model';
import { isModelled } from '@lockstep/targets';
import { textOf, under, type Files } from '../../host/files.js';
import type { ClientPlace } from '../../host/processes.js';
import type { Root } from '../../host/root.js';
import {
  editorExtensions,
  expand,
  folderOf,
  launchedCopies,
  manifestAt,
  newest,
  packagedCopies,
  packageIn,
  systemCopies,
  VERSION,
  versionAt,
  versionsIn,
  withPlaces,
  type ClientKind,
} from '../installed-clients.js';

const PACKAGE = '@anthropic-ai/claude-code';
const SDK = '@anthropic-ai/claude-agent-sdk';
const NATIVE_VERSIONS = '.local/share/claude/versions';
/** The desktop app downloads its copies into these, and into the last on a machine that it reaches by SSH. */
const DESKTOP_VERSIONS = [
  ...[
    'Library/Application Support',
    '.config',
    'AppData/Roaming',
    'AppData/Local',
    'AppData/Local/Packages/Claude_*/LocalCache/Roaming',
  ].flatMap((folder) => [`${folder}/Claude/claude-code`, `${folder}/Claude-3p/claude-code`]),
  '.claude/remote/ccd-cli',
];

/** The desktop app's and the editors' copies are listed by their folders. */
const NAMED_FOLDER = new RegExp(
  `^.*/(?:Claude(?:-3p)?/claude-code/(${VERSION})|anthropic\\.claude-code-(${VERSION})[^/]*)(?=/|$)`,
);
/** The native installer and the desktop app; Homebrew, Scoop, mise and asdf; Nix. */
const NAMED_FILE = new RegExp(
  `/(?:claude/versions/|ccd-cli/|claude-code(?:@\\w+)?/|installs/claude/|\\w{32}-claude-code-(?:[a-z]+-)?)(${VERSION})(?:[/-]|$)`,
);

export const CLAUDE_CODE: ClientKind = {
  target: 'claude-code',
  command: 'claude',
  npmPackage: PACKAGE,
  systemPackages: ['claude-code'],
  wingetPackage: 'Anthropic.ClaudeCode',
  // Updaters rename a program before they delete it.
  program: new RegExp(
    String.raw`(^|[\\/])(claude(\.exe)?([.;](old|dpkg|[0-9a-f]{8})[^\\/]*)?|\.claude-(un)?wrapped|cli\.js|(claude[\\/]versions|ccd-cli)[\\/]${VERSION}[^\\/]*)$`,
  ),
  superseded: /\/(claude\/versions\/|ccd-cli\/|Claude(-3p)?\/claude-code\/|anthropic\.claude-code-)/,
  versionsFolder: NATIVE_VERSIONS,

  namedCopy(path) {
    const slashed = path.replaceAll('\\', '/');
    const [folder, desktop, extension] = NAMED_FOLDER.exec(slashed) ?? [];
    if (folder) return { path: path.slice(0, folder.length), version: desktop ?? extension ?? null };
    const version = NAMED_FILE.exec(slashed)?.[1];
    return version ? { path, version } : undefined;
  },

  describedCopy(files, path) {
    const folder = folderOf(path);
    // The Agent SDKs bring a client, whose version is not their own.
    if (/[\\/]claude_agent_sdk[\\/]_bundled$/.test(folder)) {
      const text = textOf(files, under(folderOf(folder), '_cli_version.py'));
      const version = new RegExp(`__cli_version__ = "(${VERSION})`).exec(text)?.[1];
      return version ? { path, version } : undefined;
    }
    for (const each of [folder.replace(/(?<=claude-agent-sdk)-[^\\/]+$/, ''), folderOf(folder)]) {
      const manifest = manifestAt(files, under(each, 'package.json'));
      const name = valueAt(manifest, ['name']);
      const isClients = typeof name === 'string' && name.startsWith(PACKAGE);
      if (isClients || name === SDK)
        return { path, version: versionAt(manifest, isClients ? 'version' : 'claudeCodeVersion') };
    }
    return undefined;
  },

  recordedVersion(files, configuration, pid, start) {
    const record = manifestAt(files, under(configuration, `sessions/${pid}.json`));
    // A killed client leaves its record behind. On Linux the start tells it from a later process with that id.
    const recorded = valueAt(record, ['procStart']);
    const isAnothers = typeof recorded === 'string' && /^\d{1,12}$/.test(recorded) && recorded !== start;
    return isAnothers ? null : versionAt(record, 'version');
  },
};

export function systemClients(files: Files, root: Root): Client[] {
  return systemCopies(files, CLAUDE_CODE, root);
}

export function accountClients(files: Files, home: string, places: readonly ClientPlace[] = []): Client[] {
  const launched = launchedCopies(files, CLAUDE_CODE, home);
  const installed = [
    ...packageIn(files, CLAUDE_CODE, under(home, '.claude/local')),
    ...packagedCopies(files, CLAUDE_CODE, home),
    ...launched,
    // The installer keeps earlier versions beside the one that its launcher names.
    ...(launched.length > 0 ? [] : newest(versionsIn(files, under(home, NATIVE_VERSIONS)))),
    ...DESKTOP_VERSIONS.flatMap((pattern) => expand(files, home, pattern)).flatMap((folder) =>
      newest(versionsIn(files, folder)),
    ),
    ...editorExtensions(files, home, 'anthropic.claude-code'),
  ];
  return withPlaces(files, CLAUDE_CODE, installed, places, isModelled);
}
