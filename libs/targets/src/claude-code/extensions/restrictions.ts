// The managed settings by which the client itself refuses to load an extension. A doubt is answered with "it loads".
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import { HELPER_KEYS, MARKETPLACE_LIST, matchesWildcard, sameWords, settingFor } from '@lockstep/settings';
import type { Managed } from '../sources/managed.js';
import { isUsers, type SettingsSource } from '../sources/source.js';
import type { DeclaredExtension } from './declared.js';

/** The marketplace of a plugin that lies in a `skills` folder. */
export const SKILLS_FOLDER = 'skills-dir';
const PLUGINS_ONLY = 'strictPluginOnlyCustomization';
/** What that key can list. */
const SURFACES = ['skills', 'agents', 'hooks', 'mcp'] as const;

type Surface = (typeof SURFACES)[number];
type Subject = Omit<DeclaredExtension, 'scope' | 'file' | 'program'> &
  Partial<Pick<DeclaredExtension, 'scope'>>;

export class Restrictions {
  /** Highest first. */
  readonly #settings: JsonObject[];
  /** Those of them that no user can edit. Only these can let an extension out of the sandbox. */
  readonly #trusted: JsonObject[];

  constructor(private readonly managed: Managed) {
    this.#settings = settingsOf(managed.inForce);
    this.#trusted = settingsOf(managed.inForce.filter(({ kind }) => !isUsers(kind)));
  }

  value(...path: string[]): Json | undefined {
    const key = path.join('.');
    if (settingFor(key)?.kind === 'boolean') return this.managed.values.get(key)?.value;
    // Even in a merge, only the highest source sets a sign-in helper, or pins it empty.
    const settings = HELPER_KEYS.includes(key) ? settingsOf(this.managed.ranks[0] ?? []) : this.#settings;
    return firstValue(settings, path);
  }

  /** Joined over the files. Undefined when none has the key. */
  list(...keys: string[]): Json[] | undefined {
    return joined(this.#settings, keys);
  }

  /** The key that stops users' and projects' hooks and status lines, if one does. */
  get hookLock(): string | undefined {
    return ['disableAllHooks', 'allowManagedHooksOnly'].find((key) => this.value(key) === true);
  }

  /** The servers that may run. Undefined when any may, or when users can add to the list. */
  get allowedServers(): Json[] | undefined {
    if (this.value('allowManagedMcpServersOnly') !== true) return undefined;
    return allowlist(this.managed.ranks, ['allowedMcpServers']);
  }

  get marketplaces(): Json[] | undefined {
    const { ranks, inForce } = this.managed;
    const counted = ranks.map((rank) => rank.filter((source) => inForce.includes(source)));
    return allowlist(counted, [MARKETPLACE_LIST, 'allowedMarketplaces']);
  }

  /** Whether an administrator turns on the plugin that brings it. */
  enablesPluginOf({ plugin }: Subject): boolean {
    return plugin !== undefined && firstValue(this.#trusted, ['enabledPlugins', plugin]) === true;
  }

  /** Whether an administrator's allowlist names this remote server by its address. */
  listsUrlOf({ url }: Subject): boolean {
    return (joined(this.#trusted, ['allowedMcpServers']) ?? []).some((entry) => matchesUrl(entry, url));
  }

  /** The managed key that keeps it from loading, if one does. */
  blockerOf(extension: Subject): string | undefined {
    const { kind, key, plugin } = extension;
    // The locks on extensions spare those of managed settings.
    if (extension.scope === 'managed')
      return kind !== 'mcp' && this.hookLock === 'disableAllHooks' ? this.hookLock : undefined;
    const byPlugin = plugin === undefined ? undefined : this.#pluginBlocker(plugin, extension.marketplace);
    if (byPlugin) return byPlugin;
    if (kind === 'hook' || kind === 'status-line') {
      const isManaged = plugin !== undefined && this.value('enabledPlugins', plugin) === true;
      const spared = this.hookLock === 'allowManagedHooksOnly' && isManaged;
      return (spared ? undefined : this.hookLock) ?? this.#pluginsOnly(extension, 'hooks');
    }
    if (kind === 'mcp' || key === 'headersHelper')
      return this.#serverBlocker(extension) ?? this.#pluginsOnly(extension, 'mcp');
    if (kind === 'skill') return this.#pluginsOnly(extension, 'skills');
    if (kind !== 'helper') return undefined;
    if (HELPER_KEYS.includes(key)) return this.value(key) === undefined ? undefined : key;
    return this.marketplaces?.length === 0 ? MARKETPLACE_LIST : undefined;
  }

  #pluginBlocker(plugin: string, marketplace: Json | undefined): string | undefined {
    if (this.value('enabledPlugins', plugin) === false) return 'enabledPlugins';
    const source = plugin.endsWith(`@${SKILLS_FOLDER}`) ? SKILLS_FOLDER : valueAt(marketplace, ['source']);
    const mayAdmit = (entry: Json): boolean =>
      source === SKILLS_FOLDER ? valueAt(entry, ['source']) === source : mayName(entry, marketplace);
    if (this.marketplaces?.some(mayAdmit) === false) return MARKETPLACE_LIST;
    if (source !== SKILLS_FOLDER) return undefined;
    const blocked = this.list('blockedMarketplaces')?.some(mayAdmit);
    if (blocked) return 'blockedMarketplaces';
    // Such a plugin could bring any of them, so the client loads none once one of them is kept to plugins.
    return SURFACES.some((surface) => this.#isForPluginsOnly(surface)) ? PLUGINS_ONLY : undefined;
  }

  #pluginsOnly({ plugin, key }: Subject, surface: Surface): string | undefined {
    const isOfSurface = surface !== 'hooks' || key === 'hooks';
    return this.#isForPluginsOnly(surface) && isOfSurface && plugin === undefined ? PLUGINS_ONLY : undefined;
  }

  #isForPluginsOnly(surface: Surface): boolean {
    return this.value(PLUGINS_ONLY) === true || this.list(PLUGINS_ONLY)?.includes(surface) === true;
  }

  #serverBlocker({ name: own, url, command, plugin }: Subject): string | undefined {
    // The client knows a plugin's server by this name alone.
    const name = plugin === undefined ? own : `plugin:${plugin.replace(/@[^@]*$/, '')}:${own}`;
    const words = url === undefined && Array.isArray(command) ? command : undefined;
    const names = (entry: Json): boolean => {
      const listed = valueAt(entry, ['serverCommand']);
      const byCommand = words && Array.isArray(listed) && sameWords(listed as string[], words);
      return byCommand === true || matchesUrl(entry, url) || valueAt(entry, ['serverName']) === name;
    };
    const denied = joined(settingsOf(this.managed.ranks.flat()), ['deniedMcpServers']);
    if (denied?.some(names)) return 'deniedMcpServers';
    // The client expands variables on both sides before it compares them.
    const mayBe = (entry: Json): boolean =>
      names(entry) || JSON.stringify([entry, url, words]).includes('${') || (!url && !words);
    return this.allowedServers?.some(mayBe) === false ? 'allowedMcpServers' : undefined;
  }
}

function settingsOf(sources: readonly SettingsSource[]): JsonObject[] {
  return sources.flatMap((source) => (source.state === 'read' ? [source.settings] : []));
}

function firstValue(settings: readonly JsonObject[], path: string[]): Json | undefined {
  return settings.map((each) => valueAt(each, path)).find((value) => (value ?? null) !== null);
}

function joined(settings: readonly JsonObject[], keys: readonly string[]): Json[] | undefined {
  const lists = settings.flatMap((each) => keys.map((key) => each[key])).filter(Array.isArray);
  return lists.length === 0 ? undefined : (lists.flat() as Json[]);
}

/** The highest rank that has an allowlist owns it whole. */
function allowlist(ranks: readonly SettingsSource[][], keys: readonly string[]): Json[] | undefined {
  return ranks.map((rank) => joined(settingsOf(rank), keys)).find((list) => list !== undefined);
}

/** A pattern with no path matches any path. */
function matchesUrl(entry: Json, url: string | undefined): boolean {
  const pattern = valueAt(entry, ['serverUrl']);
  if (typeof pattern !== 'string' || url === undefined) return false;
  const [wanted, given] = [pattern, url].map((text) => /^([^/]*(?:\/\/[^/]*)?)(.*)$/s.exec(text) ?? []);
  const site = (parts: readonly string[] = []): string => (parts[1] ?? '').toLowerCase();
  return matchesWildcard(site(wanted), site(given)) && matchesWildcard(wanted?.[2] || '*', given?.[2] || '/');
}

/** Only two sources of one kind that name different places are surely not the same. */
function mayName(entry: Json, marketplace: Json | undefined): boolean {
  if (!isJsonObject(entry) || !isJsonObject(marketplace) || entry.source !== marketplace.source) return true;
  return ['repo', 'url', 'path'].every((field) => {
    const [listed, own] = [entry[field], marketplace[field]];
    return typeof listed !== 'string' || typeof own !== 'string' || matchesWildcard(listed, own);
  });
}
