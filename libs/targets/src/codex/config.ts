// The entries of a user's own Codex configuration that bear on the sandbox. No other value is taken from it.
import { isJsonObject, valueAt, type Json, type JsonObject, type Scope } from '@lockstep/model';
import { containsPath, parseDomainPattern, type DomainPattern } from '@lockstep/settings';
import type { Rule } from '../probe.js';

/** One `config.toml`, parsed. */
export interface CodexConfig {
  file: string;
  scope: Scope;
  config: JsonObject;
  /** False for a file that counts only with `--profile`, or in a trusted project. */
  alwaysRead: boolean;
  /** For a project's file. */
  project?: string;
}

/** The entry by which a file chooses Codex's mode. */
export interface ChosenMode extends Pick<CodexConfig, 'file' | 'scope'> {
  key: string;
  value: string;
}

type Effect =
  | { kind: 'full-access' | 'open-network' | 'sockets' | 'local-addresses' }
  /** It makes the project writable. */
  | { kind: 'workspace' }
  /** A file rule of a form that Lockstep does not follow. */
  | { kind: 'other-file-rule' }
  | { kind: 'host'; allows: boolean; patterns: DomainPattern[] }
  | { kind: 'path'; access: 'read' | 'write' | 'deny'; path: string };

/** `key` has `*` for a profile's name, so that the same entry of two people counts as one. */
export type CodexEntry = Rule &
  Effect & {
    scope: Scope;
    /** It surely applies when Codex starts with no flags. Any other entry may, with the right mode or profile. */
    inUse: boolean;
  };

type Found = Effect & { key: string; value: Json; selected: boolean };

const FULL_ACCESS = ['danger-full-access', ':danger-full-access'];
const WORKSPACE = ['workspace-write', ':workspace'];
/** The keys by which a file chooses a mode or a profile. */
const SELECTORS = ['sandbox_mode', 'default_permissions'];

export function codexEntries(configs: readonly CodexConfig[]): CodexEntry[] {
  // Lockstep does not rank competing choices, so with more than one, none is sure.
  const choices = configs.flatMap(({ config }) => SELECTORS.filter((key) => key in config)).length;
  return configs.flatMap(({ file, scope, config, alwaysRead }) =>
    [...modeEntries(config), ...profileEntries(config)].map(({ selected, ...entry }) => ({
      ...entry,
      file,
      scope,
      inUse: selected && alwaysRead && choices === 1,
    })),
  );
}

/** The files that a Codex with no flags reads when it starts in `folder`, or outside any project. Lowest first. */
export function startingLayers(configs: readonly CodexConfig[], folder?: string): CodexConfig[] {
  const always = configs.filter(({ alwaysRead }) => alwaysRead);
  if (folder === undefined || trustOf(always, folder) !== 'trusted') return always;
  const ofProjects = configs.filter(({ project }) => project !== undefined && containsPath(project, folder));
  return [...always, ...ofProjects.sort((a, b) => a.file.length - b.file.length)];
}

/** What the nearest project that is listed around `folder` says. */
function trustOf(layers: readonly CodexConfig[], folder: string): Json | undefined {
  const listed = layers
    .flatMap(({ config }) => fieldsOf(config['projects']))
    .filter(([project]) => containsPath(project, folder))
    .sort(([a], [b]) => a.length - b.length);
  return valueAt(listed.at(-1)?.[1], ['trust_level']);
}

/** The highest file decides, and in it `default_permissions` beats `sandbox_mode`. */
function chosenMode(layers: readonly CodexConfig[]): ChosenMode | undefined {
  return layers
    .flatMap(({ file, scope, config }) =>
      SELECTORS.flatMap((key) => {
        const value = config[key];
        return typeof value === 'string' ? [{ file, scope, key, value }] : [];
      }),
    )
    .at(-1);
}

function highest(layers: readonly CodexConfig[], ...path: string[]): Json | undefined {
  return layers.map(({ config }) => valueAt(config, path)).findLast((value) => value !== undefined);
}

/** Where full access is forbidden Codex falls back on read-only, unless it may never ask: then it does not start. */
export function fullAccessWithoutPrompts(layers: readonly CodexConfig[]): ChosenMode | undefined {
  const mode = chosenMode(layers);
  const neverAsks = highest(layers, 'approval_policy') === 'never';
  return mode && FULL_ACCESS.includes(mode.value) && neverAsks ? mode : undefined;
}

/** The folders that Codex surely makes writable when it starts in `folder`, or with none wherever it starts. */
export function writableFolders(layers: readonly CodexConfig[], folder?: string): string[] {
  // With no choice, it writes in a project that its user has decided on, one way or the other.
  const isListed = folder !== undefined && trustOf(layers, folder) !== undefined;
  const mode = chosenMode(layers)?.value ?? (isListed ? 'workspace-write' : 'read-only');
  if (!WORKSPACE.includes(mode)) return [];
  const more = mode === 'workspace-write' && highest(layers, 'sandbox_workspace_write', 'writable_roots');
  return [folder, more].flat().filter((path) => typeof path === 'string');
}

function* modeEntries(config: JsonObject): Generator<Found> {
  for (const key of SELECTORS) {
    const value = config[key];
    if (typeof value !== 'string') continue;
    if (FULL_ACCESS.includes(value)) yield { kind: 'full-access', key, value, selected: true };
    if (WORKSPACE.includes(value)) yield { kind: 'workspace', key, value, selected: true };
  }
  const group = 'sandbox_workspace_write';
  const selected = config['sandbox_mode'] === 'workspace-write';
  if (valueAt(config, [group, 'network_access']) === true)
    yield { kind: 'open-network', key: `${group}.network_access`, value: true, selected };
  for (const path of [valueAt(config, [group, 'writable_roots'])].flat()) {
    if (typeof path === 'string')
      yield { kind: 'path', access: 'write', path, key: `${group}.writable_roots`, value: path, selected };
  }
  yield* networkEntries(valueAt(config, ['features', 'network_proxy']), 'features.network_proxy', false);
}

function* profileEntries(config: JsonObject): Generator<Found> {
  const proxy = valueAt(config, ['features', 'network_proxy']);
  const hasProxy = proxy === true || valueAt(proxy, ['enabled']) === true;
  for (const [name, profile] of fieldsOf(config['permissions'])) {
    const selected = config['default_permissions'] === name;
    const network = valueAt(profile, ['network']);
    const isOnline = valueAt(network, ['enabled']) === true;
    // Without Codex's own proxy, a profile with a network reaches every host.
    if (isOnline && !hasProxy)
      yield { kind: 'open-network', key: 'permissions.*.network.enabled', value: true, selected };
    yield* networkEntries(network, 'permissions.*.network', selected && isOnline);
    yield* fileEntries(profile, selected);
  }
}

function* networkEntries(network: Json | undefined, group: string, selected: boolean): Generator<Found> {
  for (const [value, decision] of fieldsOf(valueAt(network, ['domains']))) {
    // `**.x` is `*.x` and `x` itself.
    const texts = value.startsWith('**.') ? [value.slice(1), value.slice(3)] : [value];
    const patterns = texts
      .flatMap((text) => parseDomainPattern(text) ?? [])
      .map((each) => ({ ...each, port: null }));
    yield { kind: 'host', allows: decision === 'allow', patterns, key: `${group}.domains`, value, selected };
  }
  for (const [value, decision] of fieldsOf(valueAt(network, ['unix_sockets'])))
    if (decision === 'allow') yield { kind: 'sockets', key: `${group}.unix_sockets`, value, selected };
  for (const [name, kind] of [
    ['dangerously_allow_all_unix_sockets', 'sockets'],
    ['allow_local_binding', 'local-addresses'],
  ] as const) {
    if (valueAt(network, [name]) === true) yield { kind, key: `${group}.${name}`, value: true, selected };
  }
}

function* fileEntries(profile: Json, selected: boolean): Generator<Found> {
  const key = 'permissions.*.filesystem';
  const filesystem = valueAt(profile, ['filesystem']);
  // Such a profile reads only what it lists, or has more folders than the project.
  if (valueAt(filesystem, [':root']) !== 'read' || valueAt(profile, ['workspace_roots']) !== undefined)
    yield { kind: 'other-file-rule', key, value: ':root', selected };
  for (const [path, access] of fieldsOf(filesystem)) {
    if (path === ':root' || path === 'glob_scan_max_depth') continue;
    if (/^[~/]/.test(path) && (access === 'read' || access === 'write' || access === 'deny'))
      yield { kind: 'path', access, path, key, value: path, selected };
    else yield { kind: 'other-file-rule', key, value: path, selected };
  }
}

function fieldsOf(value: Json | undefined): [string, Json][] {
  return Object.entries(isJsonObject(value) ? value : {});
}
