// From the JSON that declares extensions to one record for each. Any of it may have the wrong shape.
import {
  isJsonObject,
  MAX_EXTENSION_TEXT,
  textAt,
  type Extension,
  type ExtensionKind,
  type Json,
  type JsonObject,
} from '@lockstep/model';
import { handlersIn, HELPER_KEYS, STATUS_LINE_KEYS } from '@lockstep/settings';
import { rejectionOf } from '../sources/rejection.js';
import type { ReadSource, SettingsSource } from '../sources/source.js';

/** An extension as its file has it. `command` and `url` may hold a secret, so they are never reported. */
export interface DeclaredExtension extends Omit<Extension, 'user' | 'state' | 'permitted'> {
  kind: ExtensionKind;
  /** The key that declares it, as a finding names it. */
  key: string;
  /** A line for a shell, or a program and its arguments. */
  command?: string | string[];
  url?: string;
  /** It sets variables of its own, by which it can change what its command runs. */
  setsVariables?: true;
  /** Its source is `personal`. */
  personal?: true | undefined;
  /** For a plugin and its parts: where its marketplace comes from, as `strictKnownMarketplaces` would name it. */
  marketplace?: Json;
}

/** What all the extensions of one file have in common. */
export type Declarer = Pick<DeclaredExtension, 'scope' | 'file' | 'plugin' | 'marketplace'>;

/** The `key` of each finding that is about an extension. */
export const EXTENSION_KEYS = [
  ...'hooks modules mcpServers headersHelper lspServers monitors enabledPlugins skills'.split(' '),
  'extraKnownMarketplaces',
  'additionalMarketplaces',
  ...STATUS_LINE_KEYS,
  ...HELPER_KEYS,
];

/** A name that any report, table and database can hold. */
export function labelOf(text: string): string {
  return text.slice(0, MAX_EXTENSION_TEXT).replace(/[\p{Cc}\p{Cs}]/gu, '\ufffd');
}

/** The program's own name. Variables set before it, its folder and its arguments may all hold a secret. */
export function programOf(command: string | readonly string[]): string | null {
  const first =
    typeof command === 'string'
      ? /^\s*(?:\w+=[\w./:@-]*\s+)*((?:"[^"]*"|'[^']*'|[^\s;&|<>()"'])+)/.exec(command.slice(0, 2000))?.[1]
      : command[0];
  if (first === undefined || first.includes('=')) return null;
  const name = first.replace(/["']/g, '').split(/[\\/]/).at(-1) ?? '';
  return /^[\p{L}\p{N}_.+@[-]{1,60}$/u.test(name) ? name : null;
}

/** `HOST:PORT`. Null where that depends on a variable, or the text is no URL. */
export function endpointOfUrl(text: string): string | null {
  if (/^[^/]*(\/\/)?[^/]*\$\{/.test(text.slice(0, 2000)) || !URL.canParse(text)) return null;
  const { hostname, port, protocol } = new URL(text);
  return hostname === ''
    ? null
    : labelOf(`${hostname}:${port || (/^(http|ws):$/.test(protocol) ? 80 : 443)}`);
}

function wordsIn(entry: JsonObject): string[] | undefined {
  const program = textAt(entry, 'command');
  const args = Array.isArray(entry.args) ? entry.args : [];
  return program === undefined
    ? undefined
    : [program, ...args.map((word) => (typeof word === 'string' ? word : JSON.stringify(word)))];
}

function running(
  command: string | string[],
  start: 'shell' | 'direct',
  entry?: JsonObject,
): Pick<DeclaredExtension, 'command' | 'program' | 'start' | 'setsVariables'> {
  const setsVariables = isJsonObject(entry?.env) && Object.keys(entry.env).length > 0;
  return { command, program: programOf(command), start, ...(setsVariables && { setsVariables }) };
}

function namedEntries(entries: Json | undefined): [string, JsonObject][] {
  return Object.entries(isJsonObject(entries) ? entries : {}).flatMap(([name, entry]) =>
    isJsonObject(entry) ? [[labelOf(name), entry] satisfies [string, JsonObject]] : [],
  );
}

/** Prompt hooks, agent hooks and those that call an MCP tool start nothing of their own, and are left out. */
export function hooksIn(hooks: Json | undefined, declarer: Declarer): DeclaredExtension[] {
  return handlersIn(hooks).flatMap(({ event, handler }): DeclaredExtension[] => {
    const [line, url] = [textAt(handler, 'command'), textAt(handler, 'url')];
    const words = Array.isArray(handler.args) ? wordsIn(handler) : undefined;
    let how: Pick<DeclaredExtension, 'program' | 'start' | 'url' | 'command'>;
    if (handler.type === 'http' && url) how = { url, program: endpointOfUrl(url), start: 'http' };
    else if (handler.type !== 'command' || line === undefined) return [];
    else how = running(words ?? line, words || handler.shell === 'powershell' ? 'direct' : 'shell');
    const name = labelOf(`${event.slice(0, 40)}: ${how.program ?? 'a command'}`);
    return [{ ...declarer, kind: 'hook', key: 'hooks', name, ...how }];
  });
}

/** A remote server's `headersHelper` is an extension of its own. */
export function serversIn(servers: Json | undefined, declarer: Declarer): DeclaredExtension[] {
  return namedEntries(servers).flatMap(([name, entry]): DeclaredExtension[] => {
    const common = { ...declarer, key: 'mcpServers', name };
    const [words, url, helper] = [wordsIn(entry), textAt(entry, 'url'), textAt(entry, 'headersHelper')];
    if (words && (entry.type ?? 'stdio') === 'stdio')
      return [{ ...common, kind: 'mcp', ...running(words, 'shell', entry) }];
    if (url === undefined) return [];
    const remote = { ...common, kind: 'mcp', url, program: endpointOfUrl(url), start: 'remote' } as const;
    if (helper === undefined) return [remote];
    return [remote, { ...remote, kind: 'helper', key: 'headersHelper', ...running(helper, 'direct') }];
  });
}

export function languageServersIn(servers: Json | undefined, declarer: Declarer): DeclaredExtension[] {
  return namedEntries(servers).flatMap(([name, entry]): DeclaredExtension[] => {
    const words = wordsIn(entry);
    return words
      ? [{ ...declarer, kind: 'lsp', key: 'lspServers', name, ...running(words, 'direct', entry) }]
      : [];
  });
}

/** The client starts a plugin's monitor as it starts a shell command, so the launcher sees it. */
export function monitorsIn(monitors: Json | undefined, declarer: Declarer): DeclaredExtension[] {
  return [monitors ?? []].flat().flatMap((entry): DeclaredExtension[] => {
    const [line, name = 'monitor'] = [textAt(entry, 'command'), textAt(entry, 'name')];
    if (line === undefined) return [];
    return [
      { ...declarer, kind: 'monitor', key: 'monitors', name: labelOf(name), ...running(line, 'shell') },
    ];
  });
}

/**
 * What a managed source that its user can edit would start. Its sign-in helpers are left out: like those of the
 * user's own file, no repository can set them.
 */
export function extensionsInCache(source: SettingsSource): DeclaredExtension[] {
  if (source.state !== 'read') return [];
  const { settings, scope, file } = source;
  const servers = serversIn(settings.managedMcpServers, { scope, file });
  return [
    ...declaredIn(source).filter(({ kind }) => kind !== 'helper'),
    ...servers.filter(({ start }) => start === 'remote'),
  ];
}

/** The hooks, status lines and helpers of a user's or project's settings file, unless the client skips the file. */
export function extensionsInSettings(source: SettingsSource): DeclaredExtension[] {
  if (source.state !== 'read' || source.scope === 'managed' || rejectionOf(source)?.certain) return [];
  return declaredIn(source);
}

function declaredIn({ settings, scope, file, personal }: ReadSource): DeclaredExtension[] {
  const one = (kind: ExtensionKind, key: string, line: string | undefined, name = key): DeclaredExtension[] =>
    line === undefined
      ? []
      : [
          {
            scope,
            file,
            personal,
            kind,
            key,
            name,
            ...running(line, kind === 'helper' ? 'direct' : 'shell'),
          },
        ];
  return [
    ...hooksIn(settings.hooks, { scope, file }),
    ...STATUS_LINE_KEYS.flatMap((key) => one('status-line', key, textAt(settings[key], 'command'))),
    ...HELPER_KEYS.flatMap((key) => one('helper', key, textAt(settings, key))),
    ...['extraKnownMarketplaces', 'additionalMarketplaces'].flatMap((key) =>
      namedEntries(settings[key]).flatMap(([name, { source: from }]) =>
        one('helper', key, textAt(from, 'headersHelper'), name),
      ),
    ),
  ];
}
