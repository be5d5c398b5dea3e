// Whether a user's entry would still work under another policy. The evaluator judges it alone, in a file of its own.
import { matchesWildcard, OUTSIDE_ROUTES, settingFor } from '@lockstep/settings';
import type { ExtensionRules, Finding, Json, JsonObject, Platform } from '@lockstep/model';
import { explain } from '../explain/explain.js';
import type { Probe } from '../../probe.js';
import { explainFetch } from '../extensions/explain.js';
import { effectiveSandbox, type SandboxInput } from '../rules/effective-sandbox.js';
import type { SettingsSource } from '../sources/source.js';
import { cleanDevice, evaluateUser } from './evaluate.js';

export type LocalEntry = Pick<Finding, 'scope' | 'key' | 'value'>;
export type EntryForecast = { is: 'kept' } | { is: 'not-known' } | { is: 'stopped'; reason: string };

/** Where an entry is tried. */
export interface EntryContext {
  platform: Platform;
  home: string;
  project: string;
  realPath?: (path: string) => string;
  /** The managed sources today, and with `policy` installed. */
  before: SettingsSource[];
  after: SettingsSource[];
  policy: { settings: JsonObject; file: string; extensions?: ExtensionRules | undefined };
}

const KEPT: EntryForecast = { is: 'kept' };
const NOT_KNOWN: EntryForecast = { is: 'not-known' };
const ROUTE_KEYS = OUTSIDE_ROUTES.flatMap(({ keys }) => keys);

export function forecastEntry(entry: LocalEntry, context: EntryContext): EntryForecast {
  const { platform, home, project, realPath, before, after, policy } = context;
  const forecasts = valuesOf(entry).map((value) => {
    const own = fileWith(entry, value, context);
    const on = (managed: SettingsSource[]): SandboxInput => ({
      runtime: 'claude-code',
      platform,
      home,
      project,
      realPath,
      sources: [...managed, own],
    });
    // A lock may drop an entry whose host the policy allows anyway, and a deny may beat one that no lock drops.
    const probes = probesFor(entry, on([]));
    const tried = probes.map((probe) => byProbe(probe, on(before), on(after)));
    if (entry.key === 'permissions.allow' && policy.extensions?.confine)
      tried.push(...probes.flatMap((probe) => byFetch(probe, on(after), policy.extensions)));
    if (tried.length === 0 || tried.includes(NOT_KNOWN)) return byEffect(entry, own, context);
    return tried.find(({ is }) => is === 'stopped') ?? KEPT;
  });
  const [first = NOT_KNOWN] = forecasts;
  return forecasts.every(({ is }) => is === first.is) ? first : NOT_KNOWN;
}

/** The value of a hook, helper or variable is never reported, so each shape that it might have is tried. */
function valuesOf({ key, value }: LocalEntry): Json[] {
  if (value !== undefined) return [value];
  if (!ROUTE_KEYS.some((pattern) => matchesWildcard(pattern, key))) return [];
  return key.startsWith('env.') ? ['$(withheld)'] : ['$(withheld)', { withheld: true }];
}

function fileWith({ scope, key }: LocalEntry, value: Json, { home, project }: EntryContext): SettingsSource {
  const setting = settingFor(key);
  const path = setting?.path ?? (key.startsWith('env.') ? ['env', key.slice('env.'.length)] : [key]);
  const settings = path.reduceRight<Json>(
    (inner, name) => ({ [name]: inner }),
    setting?.kind === 'list' ? [value] : value,
  ) as JsonObject;
  const file = `${scope === 'user' ? home : project}/.claude/settings${scope === 'local' ? '.local' : ''}.json`;
  return { scope, file, state: 'read', settings };
}

/** What the entry is there to let a command do. */
function probesFor({ key, value }: LocalEntry, alone: SandboxInput): Probe[] {
  if (key === 'sandbox.excludedCommands' && typeof value === 'string')
    return [{ kind: 'command', target: value.replace(/:\*$/, ' *').replaceAll('*', 'anything') }];
  const rules = effectiveSandbox(alone);
  const hosts = rules.allowedDomains
    .filter(({ origin }) => origin.key === key)
    .map(({ pattern: { reach, host, port } }): Probe => {
      const name = { exact: host, subdomains: `any-host.${host}`, any: 'any-host.invalid' }[reach];
      return { kind: 'connect', target: `${name.includes(':') ? `[${name}]` : name}:${port ?? 443}` };
    });
  const paths = (kind: Probe['kind'], list: 'allowRead' | 'allowWrite'): Probe[] =>
    rules[list]
      .filter(({ origin, glob }) => origin.key === key && !glob)
      .map(({ path }) => ({ kind, target: path }));
  return [
    ...hosts,
    ...paths('read', 'allowRead'),
    ...paths('write', 'allowWrite'),
    ...paths('read', 'allowWrite'),
  ];
}

function byProbe(probe: Probe, before: SandboxInput, after: SandboxInput): EntryForecast {
  const [open, shut] = [
    ['allowed', 'unsandboxed'],
    ['blocked', 'sandboxed'],
  ];
  const { outcome, reason } = explain(after, probe);
  if (open.includes(outcome)) return KEPT;
  const today = explain(before, probe).outcome;
  if (shut.includes(today)) return KEPT;
  return open.includes(today) && shut.includes(outcome) ? { is: 'stopped', reason } : NOT_KNOWN;
}

/** An allow rule that commands cannot use today still lets WebFetch out, until the launcher's hook holds it. */
function byFetch(
  { kind, target }: Probe,
  after: SandboxInput,
  extensions: ExtensionRules | undefined,
): EntryForecast[] {
  if (kind !== 'connect') return [];
  const { outcome, reason } = explainFetch(effectiveSandbox(after), extensions, target);
  return outcome === 'blocked' ? [{ is: 'stopped', reason }] : [];
}

function byEffect({ key }: LocalEntry, own: SettingsSource, context: EntryContext): EntryForecast {
  const { platform, home, project, realPath, policy, after } = context;
  const inProject = own.scope !== 'user';
  const { findings } = evaluateUser(cleanDevice(platform, policy, after), {
    name: 'user',
    home,
    realPath,
    sources: inProject ? [] : [own],
    projects: inProject ? [{ folder: project, trusted: true, sources: [own] }] : [],
    gaps: [],
  });
  // An entry that agrees with the policy makes no finding.
  const finding = findings.find((each) => each.file === own.file && each.key === key);
  if (finding?.effect === 'blocked') return { is: 'stopped', reason: finding.message };
  return finding?.effect === 'ignored' ? NOT_KNOWN : KEPT;
}
