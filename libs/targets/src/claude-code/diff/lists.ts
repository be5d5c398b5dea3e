// Entries that come and go. Adding a deny or removing a grant never opens anything, so each is judged alone.
import {
  isJsonObject,
  jsonIdentity,
  missingFrom,
  PLATFORMS,
  quoted,
  type Json,
  type JsonObject,
} from '@lockstep/model';
import { formatDomainPattern, OTHER_KEYS, settingAt, SETTINGS, type Setting } from '@lockstep/settings';
import { meaningsOf } from '../sources/meaning.js';
import { Coverage, isForeign } from './coverage.js';
import { type ProbedChange, type ExampleProbe } from './examples.js';

const PLATFORM_LIST = 'sandbox.enabledPlatforms';
const MCP_LIST = 'allowedMcpServers';
const OTHER_DENY_LISTS = OTHER_KEYS.filter(({ denyList }) => denyList).map(({ key }) => key);
const LISTS = SETTINGS.filter(
  ({ kind, key }) => kind === 'list' && key !== PLATFORM_LIST && key !== MCP_LIST,
);

export const LIST_KEYS = [...LISTS.map(({ key }) => key), ...OTHER_DENY_LISTS, PLATFORM_LIST, MCP_LIST];

function listAt(settings: JsonObject, key: string): Json[] | undefined {
  const value = settingAt(settings, key);
  return Array.isArray(value) ? value : undefined;
}

export function* listChanges(before: JsonObject, after: JsonObject): Generator<ProbedChange> {
  const moves = (key: string, unset: Json[] = []): { item: Json; added: boolean }[] => {
    const [old, next] = [listAt(before, key) ?? unset, listAt(after, key) ?? unset];
    return [
      ...missingFrom(old, next).map((item) => ({ item, added: true })),
      ...missingFrom(next, old).map((item) => ({ item, added: false })),
    ];
  };
  const [was, is] = [new Coverage(before), new Coverage(after)];
  for (const setting of LISTS) {
    for (const { item, added } of moves(setting.key)) {
      const implied = added ? was.implies(setting, item, is) : is.implies(setting, item, was);
      if (cutsBothWays(setting, item) || !implied) yield entryChange(setting, item, added);
    }
  }
  for (const key of OTHER_DENY_LISTS) {
    for (const { item, added } of moves(key)) {
      const shown = typeof item === 'string' ? { entry: item } : {};
      const message = `${added ? 'Adds' : 'Removes'} ${typeof item === 'string' ? quoted(item) : 'an entry'}.`;
      yield { key, direction: added && typeof item === 'string' ? 'tightens' : 'widens', message, ...shown };
    }
  }
  for (const { item, added } of moves(PLATFORM_LIST, [...PLATFORMS])) {
    const platform = PLATFORMS.find((name) => name === item);
    if (!platform) continue;
    yield {
      key: PLATFORM_LIST,
      direction: added ? 'tightens' : 'widens',
      entry: item,
      message: added
        ? `The policy now applies on ${platform}.`
        : `The policy now leaves out ${platform}, so nothing is sandboxed there.`,
      probes: [{ kind: 'command', target: 'ls', platform }],
    };
  }
  const [listed, lists] = [before, after].map((settings) => listAt(settings, MCP_LIST) !== undefined);
  if (listed !== lists) {
    const message = lists ? 'Only listed MCP servers may run.' : 'With no list, every MCP server may run.';
    yield { key: MCP_LIST, direction: lists ? 'tightens' : 'widens', message };
  } else {
    for (const { added } of moves(MCP_LIST)) {
      const message = `${added ? 'Allows another' : 'No longer allows an'} MCP server.`;
      yield { key: MCP_LIST, direction: added ? 'widens' : 'tightens', message, runsCode: added };
    }
  }
}

/** Entries that can open as well as close: a user may say yes to an `ask`, and hosts get a masked secret's real value. */
function cutsBothWays(setting: Setting, item: Json): boolean {
  const { key } = setting;
  if (isForeign(setting, item)) return true;
  return key.endsWith('.ask') || key.endsWith('.awsPairs') || (isJsonObject(item) && item.mode === 'mask');
}

function entryChange(setting: Setting, item: Json, added: boolean): ProbedChange {
  const { key, widens, description } = setting;
  const unsure = cutsBothWays(setting, item);
  const named = isJsonObject(item) ? (item.path ?? item.domain ?? item.name ?? item) : item;
  const what = quoted(typeof named === 'string' ? named : jsonIdentity(named));
  const about = unsure ? 'Such an entry can open as well as close.' : description;
  return {
    key,
    direction: unsure || added === (widens === 'adding') ? 'widens' : 'tightens',
    entry: item,
    message: `${added ? 'Adds' : 'Removes'} ${what}. ${about}`,
    probes: exampleProbes(setting, item),
  };
}

function exampleProbes(setting: Setting, item: Json): ExampleProbe[] {
  if (typeof item === 'string' && setting.holds === 'command')
    return [{ kind: 'command', target: item.replace(/:\*$/, ' *').replaceAll('*', 'example') }];
  if (typeof item === 'string' && setting.key.endsWith('.allowUnixSockets'))
    return [{ kind: 'connect', target: `unix:${item}` }];
  if (typeof item === 'number') return [{ kind: 'connect', target: `localhost:${item}` }];
  return (meaningsOf(setting, item) ?? []).slice(0, 2).flatMap((meaning): ExampleProbe[] => {
    if (typeof meaning === 'string') return [];
    if ('pattern' in meaning) {
      const { pattern } = meaning;
      const host = { exact: pattern.host, subdomains: `example.${pattern.host}`, any: 'example.org' }[
        pattern.reach
      ];
      return [
        { kind: 'connect', target: formatDomainPattern({ reach: 'exact', host, port: pattern.port ?? 443 }) },
      ];
    }
    const inRule = /^permissions\.(allow|deny)$/.test(setting.key);
    const target = (inRule ? meaning.text.replace(/^\/(?!\/)/, './') : meaning.text)
      .replace(/^\/+/, '/')
      .replace(/\/\*\*$/, '')
      .replace(/\*+/g, 'example')
      .replaceAll('?', 'x');
    if (meaning.list !== 'denyRead')
      return [{ kind: meaning.list === 'allowRead' ? 'read' : 'write', target }];
    const userSettings = { sandbox: { filesystem: { allowWrite: [target] } } };
    const reopened: ExampleProbe = { kind: 'read', target, userSettings };
    return meaning.hold === 'sealed' ? [reopened, { kind: 'read', target }] : [{ kind: 'read', target }];
  });
}
