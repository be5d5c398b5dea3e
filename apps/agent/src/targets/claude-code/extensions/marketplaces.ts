// Where the plugins that an account installed, or that its settings turn on, lie on disk.
import { dirname, isAbsolute, resolve } from 'node:path';
import { isJsonObject, valueAt, type Json, type JsonObject, type Scope } from '@lockstep/model';
import { labelOf, type DeclaredExtension, type ReadSource } from '@lockstep/targets';
import { under } from '../../../host/files.js';
import { container, partsOfPlugin } from './plugin.js';
import type { ExtensionReader } from './reader.js';

const objectAt = (value: Json | undefined, ...path: string[]): JsonObject => {
  const found = valueAt(value, path);
  return isJsonObject(found) ? found : {};
};

/** What the highest of the files that speak of the plugin says. */
export function switchOf(
  id: string,
  settings: readonly ReadSource[],
): { value: Json; source: ReadSource } | undefined {
  const source = settings.find((each) => valueAt(each.settings, ['enabledPlugins', id]) !== undefined);
  return source && { value: valueAt(source.settings, ['enabledPlugins', id]) ?? null, source };
}

export class Marketplaces {
  readonly #installedFile: string;
  readonly #installed: JsonObject;
  readonly #known: JsonObject;
  readonly #seen = new Set<string>();

  /** @param inside Turns a path that the client wrote on the host into an inside path. */
  constructor(
    private readonly reader: ExtensionReader,
    private readonly home: string,
    configuration: string,
    private readonly inside: (path: string) => string,
  ) {
    this.#installedFile = under(configuration, 'plugins/installed_plugins.json');
    this.#installed = objectAt(reader.json(this.#installedFile), 'plugins');
    this.#known = objectAt(reader.json(under(configuration, 'plugins/known_marketplaces.json')));
  }

  /**
   * The plugins that load in `project`, or for null everywhere, with their parts. Each is given once. One that is
   * installed counts unless a file turns it off.
   *
   * @param settings The files that apply there, highest first.
   */
  pluginsIn(project: string | null, settings: readonly ReadSource[]): DeclaredExtension[] {
    const isHere = (install: Json): boolean =>
      this.#pathAt(install, 'projectPath') === (project ?? undefined);
    const ids = new Set([
      ...Object.keys(this.#installed).filter((id) => this.#installsOf(id).some(isHere)),
      ...settings.flatMap((source) => Object.keys(objectAt(source.settings, 'enabledPlugins'))),
    ]);
    return [...ids].flatMap((id) => {
      const switched = switchOf(id, settings);
      if (switched && switched.value !== true) return [];
      const scope: Scope = switched?.source.scope ?? (project === null ? 'user' : 'project');
      return this.#plugin(
        id,
        { scope, file: switched?.source.file ?? this.#installedFile },
        project,
        settings,
      );
    });
  }

  #plugin(
    id: string,
    origin: { scope: Scope; file: string },
    project: string | null,
    settings: readonly ReadSource[],
  ): DeclaredExtension[] {
    const [, name, market = ''] = /^(.+)@([^@]+)$/.exec(id) ?? [];
    const declared = settings
      .flatMap((source) =>
        ['extraKnownMarketplaces', 'additionalMarketplaces'].map((key) => objectAt(source.settings, key)),
      )
      .map((all) => valueAt(all, [market, 'source']))
      .find(isJsonObject);
    const marketplace = valueAt(this.#known, [market, 'source']) ?? declared;
    const place =
      this.#pathAt(valueAt(this.#known, [market]), 'installLocation') ??
      this.#pathAt(declared, 'path', project ?? this.home);
    const listing = place === undefined ? undefined : this.#listing(place, name);
    const source = valueAt(listing?.entry, ['source']);
    // A plugin of a marketplace on this disk loads from there, and any other from its copy.
    const roots = [
      ...this.#installsOf(id).map((install) => this.#pathAt(install, 'installPath')),
      ...(listing && typeof source === 'string' ? [resolve(listing.top, source)] : []),
    ].filter((root) => root !== undefined && this.reader.isFolder(root));
    const isLocal = ['directory', 'file'].some((kind) => valueAt(marketplace, ['source']) === kind);
    const loaded =
      isLocal || roots.length < 2 ? roots : roots.slice(0, typeof source === 'string' ? -1 : undefined);
    const identity = JSON.stringify([id, loaded, listing?.file]);
    if (this.#seen.has(identity) || (loaded.length === 0 && !listing)) return [];
    this.#seen.add(identity);
    const declarer = { ...origin, plugin: labelOf(id), ...(marketplace !== undefined && { marketplace }) };
    return [
      container('plugin', id, declarer),
      ...(loaded.length > 0 ? loaded : [undefined]).flatMap((root) =>
        partsOfPlugin(this.reader, declarer, root, listing),
      ),
    ];
  }

  #installsOf(id: string): Json[] {
    return [valueAt(this.#installed, [id]) ?? []].flat();
  }

  /** `place` is a marketplace's folder, or its file. */
  #listing(place: string, name: string | undefined): { file: string; top: string; entry: Json } | undefined {
    const file = this.reader.isFolder(place) ? under(place, '.claude-plugin/marketplace.json') : place;
    const catalogue = this.reader.json(file);
    const entry = [valueAt(catalogue, ['plugins']) ?? []]
      .flat()
      .find((each) => valueAt(each, ['name']) === name);
    if (entry === undefined) return undefined;
    const top = file === place ? dirname(place).replace(/[\\/]\.claude-plugin$/, '') : place;
    const [pluginRoot, source] = [valueAt(catalogue, ['metadata', 'pluginRoot']), valueAt(entry, ['source'])];
    const isBare = typeof pluginRoot === 'string' && typeof source === 'string' && !source.startsWith('.');
    return { file, entry, top: isBare ? resolve(top, pluginRoot) : top };
  }

  #pathAt(value: Json | undefined, key: string, base?: string): string | undefined {
    const path = valueAt(value, [key]);
    if (typeof path !== 'string' || path.includes('\0')) return undefined;
    if (path.startsWith('~/')) return under(this.home, path.slice(2));
    return isAbsolute(path) ? this.inside(path) : base && resolve(base, path);
  }
}
