// Codex's own files, as the scanner reads them. A parser's message may quote a secret, so none is passed on.
import { resolve } from 'node:path';
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import type { CodexConfig, CodexUser, Gap, Outranking } from '@lockstep/targets';
import { parse } from 'smol-toml';
import { under, type Files } from '../../host/files.js';
import { preferences } from '../preferences.js';

const CLOUD_CACHES = ['cloud-config-bundle-cache.json', 'cloud-requirements-cache.json'];

/** Reads for one account, or for the device, and keeps what it could not read. */
export class CodexSources {
  readonly gaps: Gap[] = [];

  constructor(private readonly files: Files) {}

  /** What MDM delivers on macOS, to the device or to one account. */
  profile(...account: string[]): Outranking[] {
    const file = under('/Library/Managed Preferences', ...account, 'com.openai.codex.plist');
    const source = preferences(this.files, file);
    if (source.state === 'unscanned') this.gaps.push({ file, reason: source.reason, fix: source.fix });
    const encoded = source.state === 'read' ? source.settings['requirements_toml_base64'] : undefined;
    if (typeof encoded !== 'string') return [];
    return [
      { file, requirements: this.toml(file, Buffer.from(encoded, 'base64').toString()), cached: false },
    ];
  }

  cloud(home: string): Outranking[] {
    return CLOUD_CACHES.map((name) => under(home, '.codex', name)).flatMap((file) => {
      const text = this.text(file);
      try {
        const layers = text === '' ? [] : layersIn(JSON.parse(text) as Json);
        return layers.map((layer) => ({ file, requirements: this.toml(file, layer), cached: true }));
      } catch {
        this.gaps.push({ file, reason: 'it is not a cache of a form that it knows', fix: 'Delete it.' });
        return [];
      }
    });
  }

  /** From the system's `config.toml`, an account's own, its profiles, and those of `project` and the projects that they name. */
  configuration(
    systemFolder: string,
    home: string,
    project?: string,
  ): Pick<CodexUser, 'workspaces' | 'depthLimits' | 'configs'> {
    const folder = under(home, '.codex');
    const profiles = this.files.list(folder).names.filter((name) => name.endsWith('.config.toml'));
    const configs = [
      this.config(under(systemFolder, 'config.toml'), 'managed', true),
      this.config(under(folder, 'config.toml'), 'user', true),
      ...profiles.map((name) => this.config(under(folder, name), 'user')),
    ];
    const folders = (file: string, texts: (Json | undefined)[]): CodexUser['workspaces'] =>
      texts.flatMap((text) => {
        const place = typeof text === 'string' ? this.files.find(resolve(folder, text)) : undefined;
        return place?.stats?.isDirectory() ? [{ folder: place.path, file }] : [];
      });
    const projects = configs.flatMap(({ file, config }) =>
      folders(
        file,
        entriesOf(config['projects']).map(([path]) => path),
      ),
    );
    const places = new Set([
      ...projects.map((each) => each.folder),
      ...(project === undefined ? [] : [project]),
    ]);
    // The home folder's file is the user's own, and has been read.
    places.delete(this.files.find(home).path);
    // The account cannot enter such a folder, and so neither can its Codex.
    const isClosed = (place: string): boolean => {
      const { closedBy, links } = this.files.find(under(place, '.codex'));
      return closedBy !== undefined && links.length === 0;
    };
    const ofProjects = [...places]
      .filter((place) => !isClosed(place))
      .map((place) => ({
        ...this.config(under(place, '.codex/config.toml'), 'project'),
        project: place,
      }));
    const temporary = [...configs, ...ofProjects].flatMap(({ file, config }) =>
      folders(file, [valueAt(config, ['shell_environment_policy', 'set', 'TMPDIR'])]),
    );
    const limiting = [...configs, ...ofProjects].filter(({ config }) =>
      entriesOf(config['permissions']).some(
        ([, profile]) => valueAt(profile, ['filesystem', 'glob_scan_max_depth']) !== undefined,
      ),
    );
    return {
      workspaces: [...projects, ...temporary],
      depthLimits: limiting.map(({ file }) => file),
      configs: [...configs, ...ofProjects],
    };
  }

  /** The account's files with a `prefix_rule` that takes a command out of the sandbox. `allow` is a rule's default. */
  allowingRuleFiles(home: string): string[] {
    const folder = under(home, '.codex/rules');
    const files = this.files
      .list(folder)
      .names.filter((name) => name.endsWith('.rules'))
      .map((name) => under(folder, name));
    return files.filter((file) => {
      const rules = this.text(file)
        .split(/^[ \t]*prefix_rule\(/m)
        .slice(1);
      return rules.some((rule) => !/decision\s*=\s*["'](prompt|forbidden)/.test(rule));
    });
  }

  private config(file: string, scope: CodexConfig['scope'], alwaysRead = false): CodexConfig {
    return {
      file,
      scope,
      alwaysRead,
      config: this.toml(file, this.text(file, ['readPaths']), ['readPaths']),
    };
  }

  private text(file: string, locks?: Gap['locks']): string {
    const found = this.files.read(file);
    if (found.state === 'unreadable') this.gaps.push({ file, reason: found.reason, fix: found.fix, locks });
    return found.state === 'read' ? found.bytes.toString() : '';
  }

  private toml(file: string, text: string, locks?: Gap['locks']): JsonObject {
    try {
      return parse(text, { integersAsBigInt: 'asNeeded' }) as JsonObject;
    } catch {
      this.gaps.push({ file, reason: 'it holds no valid TOML', fix: 'Correct it.', locks });
      return {};
    }
  }
}

function entriesOf(table: Json | undefined): [string, Json][] {
  return Object.entries(isJsonObject(table) ? table : {});
}

/** The TOML texts of a cache. The older kind has one, and the newer a list for each way of delivery. */
function layersIn(cache: Json): string[] {
  const payload = valueAt(cache, ['signed_payload']);
  if (!isJsonObject(payload) || !('bundle' in payload || 'contents' in payload))
    throw new Error('Unknown form.');
  const listed = entriesOf(valueAt(payload, ['bundle', 'requirements_toml'])).flatMap(([, list]) => list);
  return [payload, ...listed]
    .map((layer) => valueAt(layer, ['contents']))
    .filter((text) => typeof text === 'string');
}
