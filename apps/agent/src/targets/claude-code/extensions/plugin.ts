// What one plugin, skill, agent or command brings with it.
import { basename, isAbsolute } from 'node:path';
import { isJsonObject, valueAt, type Json } from '@lockstep/model';
import {
  hooksIn,
  labelOf,
  languageServersIn,
  monitorsIn,
  serversIn,
  type DeclaredExtension,
  type Declarer,
} from '@lockstep/targets';
import { under } from '../../../host/files.js';
import type { ExtensionReader } from './reader.js';

export const MANIFEST = '.claude-plugin/plugin.json';

/** A plugin or a skill itself, which starts nothing. */
export function container(kind: 'plugin' | 'skill', name: string, declarer: Declarer): DeclaredExtension {
  const key = kind === 'plugin' ? 'enabledPlugins' : 'skills';
  return { ...declarer, kind, key, name: labelOf(name), program: null, start: 'nothing' };
}

/** The hooks and servers in the front matter of a skill, agent or command. Undefined for a missing file. */
export function inMarkdown(reader: ExtensionReader, declarer: Declarer): DeclaredExtension[] | undefined {
  const matter = reader.frontMatter(declarer.file);
  if (!matter) return undefined;
  const servers = [matter.mcpServers ?? []].flat().flatMap((each) => serversIn(each, declarer));
  return [...hooksIn(matter.hooks, declarer), ...servers];
}

/**
 * @param root The plugin's folder, where it has one on disk.
 * @param listing Its entry in a marketplace, which can declare the same parts as its manifest.
 */
export function partsOfPlugin(
  reader: ExtensionReader,
  declarer: Declarer,
  root: string | undefined,
  listing?: { file: string; entry: Json },
): DeclaredExtension[] {
  const manifests = listing ? [listing] : [];
  if (root !== undefined)
    manifests.push({ file: under(root, MANIFEST), entry: reader.json(under(root, MANIFEST)) ?? {} });
  const inRoot = (path: string): string[] => {
    const relative = path.replace(/^(\$\{CLAUDE_PLUGIN_ROOT\}|\.)\//, '');
    return root === undefined || isAbsolute(relative) || /^\w+:/.test(relative)
      ? []
      : [under(root, relative)];
  };
  const valuesAt = (key: string): { file: string; value: Json }[] =>
    manifests.flatMap(({ file, entry }) =>
      [valueAt(entry, [key]) ?? [], valueAt(entry, ['experimental', key]) ?? []]
        .flat()
        .map((value) => ({ file, value })),
    );
  const pathsAt = (key: string, usual: string): string[] => [
    ...new Set(
      [usual, ...valuesAt(key).map(({ value }) => value)]
        .filter((each) => typeof each === 'string')
        .flatMap(inRoot),
    ),
  ];
  /** A part is written in a manifest, or in a file that one names, or in its usual file. */
  const parts = (
    key: string,
    usual: string,
    read: (value: Json, from: Declarer) => DeclaredExtension[],
  ): DeclaredExtension[] =>
    [
      ...valuesAt(key).filter(({ value }) => typeof value !== 'string'),
      ...pathsAt(key, usual)
        .filter((file) => !/\.(mcpb|dxt)$/.test(file))
        .map((file) => ({ file, value: reader.json(file) ?? null })),
    ].flatMap(({ file, value }) => read(value, { ...declarer, file }));
  const wrapped = (value: Json, key: string): Json => (isJsonObject(value) && value[key]) || value;
  const skills = pathsAt('skills', 'skills').flatMap((folder) => [
    folder,
    ...reader.names(folder).map((name) => under(folder, name)),
  ]);
  const markdown = [
    ...[...inRoot('./'), ...skills].map((folder) => under(folder, 'SKILL.md')),
    ...pathsAt('commands', 'commands').flatMap((path) =>
      path.endsWith('.md') ? path : reader.markdownIn(path),
    ),
  ];
  return [
    ...parts('hooks', 'hooks/hooks.json', (value, from) => [
      ...hooksIn(wrapped(value, 'hooks'), from),
      ...modulesIn(value, from),
    ]),
    ...parts('mcpServers', '.mcp.json', (value, from) => serversIn(wrapped(value, 'mcpServers'), from)),
    ...parts('lspServers', '.lsp.json', (value, from) =>
      languageServersIn(wrapped(value, 'lspServers'), from),
    ),
    ...parts('monitors', 'monitors/monitors.json', monitorsIn),
    ...markdown.flatMap((file) => inMarkdown(reader, { ...declarer, file }) ?? []),
  ];
}

/** A hooks module runs in the client itself, and can start any program. */
function modulesIn(hooks: Json, declarer: Declarer): DeclaredExtension[] {
  return [valueAt(hooks, ['modules']) ?? []].flat().map((module) => {
    const name = labelOf(`module: ${typeof module === 'string' ? basename(module) : 'unnamed'}`);
    return { ...declarer, kind: 'hook', key: 'modules', name, program: null, start: 'direct' };
  });
}
