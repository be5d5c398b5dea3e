// One account's extensions, apart from those in its settings files: MCP servers, skills, agents, commands and plugins.
import { isJsonObject, valueAt, type Json, type Scope } from '@lockstep/model';
import { selfAndParents } from '@lockstep/runtime';
import {
  labelOf,
  serversIn,
  SKILLS_FOLDER,
  type DeclaredExtension,
  type Gap,
  type ProjectSnapshot,
  type ReadSource,
  type SettingsSource,
} from '@lockstep/targets';
import { under, type Files } from '../../../host/files.js';
import type { SessionFlags } from '../../../state/client-sessions.js';
import type { Configuration } from '../settings-files.js';
import { Marketplaces, switchOf } from './marketplaces.js';
import { container, inMarkdown, MANIFEST, partsOfPlugin } from './plugin.js';
import { ExtensionReader } from './reader.js';

interface Account {
  home: string;
  configuration: Configuration;
  /** What its `.claude.json` holds. */
  state: Json | undefined;
  sources: readonly SettingsSource[];
  projects: readonly ProjectSnapshot[];
}

/** Highest first. */
const readable = (sources: readonly SettingsSource[]): ReadSource[] =>
  sources
    .filter((source): source is ReadSource => source.state === 'read' && source.scope !== 'managed')
    .reverse();

/** @param inside Turns a path that the client wrote on the host into an inside path. */
export function findExtensions(
  files: Files,
  { home, configuration: { folder: ownFolder, stateFile }, state, sources, projects }: Account,
  inside: (path: string) => string,
): { extensions: DeclaredExtension[]; gaps: Gap[] } {
  const reader = new ExtensionReader(files);
  const marketplaces = new Marketplaces(reader, home, ownFolder, inside);
  const own = readable(sources);
  const listed = valueAt(state, ['projects']);
  const entries = new Map(
    Object.entries(isJsonObject(listed) ? listed : {}).map(([path, entry]) => [
      files.find(inside(path)).path,
      entry,
    ]),
  );
  const realHome = files.find(home).path;
  const found = [
    serversIn(valueAt(state, ['mcpServers']), { scope: 'user', file: stateFile }),
    inClientFolder(reader, ownFolder, 'user', own),
    syncedPlugins(reader, under(ownFolder, 'plugins/synced'), own),
    marketplaces.pluginsIn(null, own),
  ];
  const sharedServers = new Set<string>();
  for (const { folder, sources: its } of projects) {
    const [settings, entry] = [[...readable(its), ...own], entries.get(folder)];
    const namesAt = (key: string, ...places: (Json | undefined)[]): Json[] =>
      places.flatMap((place) => valueAt(place, [key]) ?? []);
    const disabled = namesAt('disabledMcpServers', entry);
    const rejected = [
      ...disabled,
      ...namesAt('disabledMcpjsonServers', entry, ...settings.map((each) => each.settings)),
    ];
    // Without a terminal the client starts these unasked, those of every folder above the project included.
    const shared = selfAndParents(folder)
      .map((each) => under(each, '.mcp.json'))
      .flatMap((file) => serversIn(valueAt(reader.json(file), ['mcpServers']), { scope: 'project', file }))
      .filter(({ name }) => !rejected.includes(name))
      .filter(
        ({ file, kind, name }) => sharedServers.size < sharedServers.add(`${file} ${kind} ${name}`).size,
      );
    const local = serversIn(valueAt(entry, ['mcpServers']), { scope: 'local', file: stateFile });
    found.push(
      shared,
      local.filter(({ name }) => !disabled.includes(name)),
      folder === realHome && ownFolder === under(home, '.claude')
        ? []
        : inClientFolder(reader, under(folder, '.claude'), 'project', settings),
      marketplaces.pluginsIn(folder, settings),
    );
  }
  return { extensions: found.flat(), gaps: reader.gaps };
}

/** What a session's flags bring: servers, the plugins that its settings turn on, and the added folders' skills. */
export function findFlagExtensions(
  files: Files,
  { home, configuration, sources }: Pick<Account, 'home' | 'configuration' | 'sources'>,
  { folders, serverFiles }: SessionFlags,
  inside: (path: string) => string,
): { extensions: DeclaredExtension[]; gaps: Gap[] } {
  const [reader, own] = [new ExtensionReader(files), readable(sources)];
  const hasPlugins = own.some(({ scope, settings }) => scope === 'flag' && 'enabledPlugins' in settings);
  const extensions = [
    ...serverFiles.flatMap((file) =>
      serversIn(valueAt(reader.json(file), ['mcpServers']), { scope: 'flag', file }),
    ),
    ...folders.flatMap((folder) => inClientFolder(reader, under(folder, '.claude'), 'project', own)),
    ...(hasPlugins ? new Marketplaces(reader, home, configuration.folder, inside).pluginsIn(null, own) : []),
  ];
  return { extensions, gaps: reader.gaps };
}

/** The skills, agents and commands in a `.claude` folder. A skill's folder with a manifest is a plugin. */
function inClientFolder(
  reader: ExtensionReader,
  folder: string,
  scope: Scope,
  settings: readonly ReadSource[],
): DeclaredExtension[] {
  const skills = reader.names(under(folder, 'skills')).flatMap((name) => {
    const root = under(folder, 'skills', name);
    if (reader.json(under(root, MANIFEST)) !== undefined)
      return pluginAt(reader, root, name, SKILLS_FOLDER, scope, settings);
    const declarer = { scope, file: under(root, 'SKILL.md') };
    const parts = inMarkdown(reader, declarer);
    return parts ? [container('skill', name, declarer), ...parts] : [];
  });
  const others = ['agents', 'commands'].flatMap((name) => reader.markdownIn(under(folder, name)));
  return [...skills, ...others.flatMap((file) => inMarkdown(reader, { scope, file }) ?? [])];
}

/** Those that the client copies from the user's account with its vendor. */
function syncedPlugins(
  reader: ExtensionReader,
  folder: string,
  settings: readonly ReadSource[],
): DeclaredExtension[] {
  return reader.names(folder).flatMap((name) => {
    const root = under(folder, name);
    return reader.isFolder(root) && !name.startsWith('.')
      ? pluginAt(reader, root, name, 'synced', 'user', settings)
      : [];
  });
}

function pluginAt(
  reader: ExtensionReader,
  root: string,
  folderName: string,
  marketplace: string,
  scope: Scope,
  settings: readonly ReadSource[],
): DeclaredExtension[] {
  const file = under(root, MANIFEST);
  const name = valueAt(reader.json(file), ['name']);
  const id = `${typeof name === 'string' ? name.slice(0, 150) : folderName.slice(0, 150)}@${marketplace}`;
  if (switchOf(id, settings)?.value === false) return [];
  const declarer = { scope, file, plugin: labelOf(id) };
  return [container('plugin', id, declarer), ...partsOfPlugin(reader, declarer, root)];
}
