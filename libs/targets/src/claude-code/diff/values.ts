// Every key that is not a known list. A change is `widens` unless a rule here shows that it is not.
import { isJsonObject, jsonIdentity, type Json, type JsonObject } from '@lockstep/model';
import {
  compareVersions,
  factsAbout,
  entriesIn,
  MARKETPLACE_LIST,
  OUTSIDE_ROUTES,
  PINS,
  SANDBOX_GROUPS,
  settingAt,
  settingFor,
} from '@lockstep/settings';
import { type Direction, type ProbedChange, type ExampleProbe } from './examples.js';
import { LIST_KEYS } from './lists.js';

type Value = Json | undefined;

const GROUPS = new Set([...SANDBOX_GROUPS, 'permissions', 'env']);

/** The values under the groups, by their path as JSON: a key with a dot in it must not pass for a nested one. */
function leavesOf(group: JsonObject, parent: string[] = []): [string, Json][] {
  return Object.entries(group).flatMap(([name, value]): [string, Json][] => {
    const path = [...parent, name];
    if (isJsonObject(value) && !name.includes('.') && GROUPS.has(path.join('.')))
      return leavesOf(value, path);
    if (value === null || (Array.isArray(value) && LIST_KEYS.includes(keyOf(path)))) return [];
    return [[JSON.stringify(path), parent[0] === 'env' && typeof value !== 'object' ? String(value) : value]];
  });
}

function keyOf(path: string[]): string {
  return path.map((name) => (name.includes('.') ? JSON.stringify(name) : name)).join('.');
}

export function* valueChanges(before: JsonObject, after: JsonObject): Generator<ProbedChange> {
  const [was, is] = [new Map(leavesOf(before)), new Map(leavesOf(after))];
  for (const path of new Set([...was.keys(), ...is.keys()])) {
    const [key, old, next] = [keyOf(JSON.parse(path) as string[]), was.get(path), is.get(path)];
    if (jsonIdentity(old) === jsonIdentity(next)) continue;
    // The policy's own hooks may be guards.
    const guarded = key === 'disableAllHooks' && (before.hooks ?? after.hooks) !== undefined;
    const direction = guarded ? undefined : directionOf(key, old, next);
    if (direction === 'same' && !factsAbout(key).cosmetic) continue;
    const runsCode = direction === undefined && (guarded || key.startsWith('env.') || bearsOnCode(key));
    yield {
      key,
      direction: direction ?? 'widens',
      message: `${describe(key, old, next)} ${consequence(key, direction, runsCode)}`.trim(),
      runsCode,
      probes: exampleProbes(key, before),
    };
  }
  if (pinsFilesystem(before) !== pinsFilesystem(after)) {
    const pinned = pinsFilesystem(after);
    const message = `Users can ${pinned ? 'no longer' : 'now'} switch every read and write rule off.`;
    const probes = exampleProbes('sandbox.filesystem.disabled', before);
    yield { key: 'sandbox.filesystem', direction: pinned ? 'tightens' : 'widens', message, probes };
  }
}

/** Undefined where it cannot be told. */
function directionOf(key: string, old: Value, next: Value): Direction | undefined {
  const [facts, setting] = [factsAbout(key), settingFor(key)];
  if (facts.cosmetic) return 'same';
  if (/^required(Min|Max)imumVersion$/.test(key)) {
    if (typeof old !== 'string' || typeof next !== 'string')
      return typeof next === 'string' ? 'tightens' : 'widens';
    const gap = compareVersions(next, old);
    return gap ? (gap > 0 === key.includes('Min') ? 'tightens' : 'widens') : undefined;
  }
  if (key === 'permissions.defaultMode')
    return old === 'bypassPermissions' && next !== undefined ? 'tightens' : undefined;
  if (setting?.widens === 'true' || setting?.widens === 'false') {
    const loose = setting.widens === 'true';
    // No user can set a managed-only switch, so leaving it out is setting it loose.
    if (setting.scopes.length === 1 && (old ?? loose) === (next ?? loose)) return 'same';
  }
  const pin = PINS.find((each) => each.key === key);
  const scale = facts.scale ?? (pin && [pin.value, undefined]);
  if (key === MARKETPLACE_LIST && (old === undefined || next === undefined))
    return old === undefined ? 'tightens' : 'widens';
  const [from, to] = [scale?.indexOf(old) ?? -1, scale?.indexOf(next) ?? -1];
  if (from < 0 || to < 0) return undefined;
  return to < from ? 'tightens' : 'widens';
}

function bearsOnCode(key: string): boolean {
  return factsAbout(key).runsCode === true || OUTSIDE_ROUTES.some(({ keys }) => keys.includes(key));
}

/** Shows a value only where it cannot be a secret. */
function describe(key: string, old: Value, next: Value): string {
  const known = (settingFor(key) !== undefined || factsAbout(key).scale !== undefined) && !bearsOnCode(key);
  const showable = (value: Value): boolean =>
    !key.startsWith('env.') &&
    (known ? typeof value !== 'object' : value === undefined || typeof value === 'boolean');
  if (!showable(old) || !showable(next))
    return old === undefined ? 'Now set.' : next === undefined ? 'No longer set.' : 'Its value changes.';
  const show = (value: Value): string => (value === undefined ? 'unset' : JSON.stringify(value));
  return `From ${show(old)} to ${show(next)}.`;
}

function consequence(key: string, direction: Direction | undefined, runsCode: boolean): string {
  if (runsCode) return 'It bears on code that devices run outside the sandbox.';
  if (direction === 'same') return 'It moves no boundary.';
  if (direction === undefined) return 'Lockstep cannot show that this opens nothing.';
  const pin = PINS.find((each) => each.key === key);
  return pin
    ? `Unless it is pinned, ${pin.otherwise}.`
    : `The key's job: ${settingFor(key)?.description ?? 'Switches a feature off.'}`;
}

/** Any filesystem block, even one that only grants, keeps users from setting `filesystem.disabled`. */
function pinsFilesystem(settings: JsonObject): boolean {
  return (
    isJsonObject(settingAt(settings, 'sandbox.filesystem')) ||
    settingAt(settings, 'sandbox.credentials.preset') === 'standard' ||
    entriesIn(settings, 'sandbox.credentials.files').some(
      ({ item }) => isJsonObject(item) && item.mode === 'deny',
    )
  );
}

function exampleProbes(key: string, before: JsonObject): ExampleProbe[] {
  const asUser = (probe: ExampleProbe, sandbox: JsonObject): ExampleProbe[] => [
    probe,
    { ...probe, userSettings: { sandbox } },
  ];
  const host: ExampleProbe = { kind: 'connect', target: 'unlisted.example:443' };
  const command: ExampleProbe = { kind: 'command', target: 'sh example.sh' };
  const secret: ExampleProbe = { kind: 'read', target: '~/.ssh/id_ed25519' };
  switch (key) {
    case 'sandbox.enabled':
      return [command];
    case 'sandbox.failIfUnavailable':
      return [{ ...command, sandboxMissing: true }];
    case 'sandbox.allowManagedExcludedCommandsOnly':
      return asUser(command, { excludedCommands: ['sh *'] });
    case 'sandbox.network.allowManagedDomainsOnly':
      return asUser(host, { network: { allowedDomains: ['unlisted.example'] } });
    case 'sandbox.network.httpProxyPort':
    case 'sandbox.network.socksProxyPort':
      return [host];
    case 'sandbox.network.allowAllUnixSockets':
      return asUser(
        { kind: 'connect', target: 'unix:/var/run/docker.sock' },
        { network: { allowAllUnixSockets: true } },
      );
    case 'sandbox.network.allowLocalBinding':
      return asUser({ kind: 'connect', target: 'localhost:8080' }, { network: { allowLocalBinding: true } });
    case 'sandbox.filesystem.allowManagedReadPathsOnly': {
      const target = entriesIn(before, 'sandbox.filesystem.denyRead')[0]?.text ?? secret.target;
      return asUser({ kind: 'read', target }, { filesystem: { allowRead: [target] } });
    }
    case 'sandbox.filesystem.disabled':
      return asUser(secret, { filesystem: { disabled: true } });
    case 'sandbox.credentials.preset':
      return asUser(secret, { credentials: { preset: 'none' } });
    default:
      return [];
  }
}
