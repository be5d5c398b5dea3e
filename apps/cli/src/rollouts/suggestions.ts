// Policy entries drafted from people's own settings and from the hosts that they asked for. Every key and value here was written by a user.
import {
  HOST_KEYS,
  listPathOf,
  TARGET_TITLES,
  valueAt,
  type HostRisk,
  type Json,
  type PolicyContent,
} from '@lockstep/model';
import { compilePolicies, EntryDrafter } from '@lockstep/policy';
import type { Impact, StoppedOverride, SuggestedHost } from '@lockstep/protocol';
import {
  claudeCodeSettings,
  matchesEndpoint,
  parseDomainPattern,
  parseEndpoint,
  sandboxRuleOf,
  settingFor,
  type Setting,
} from '@lockstep/settings';
import { stoppedCell, whom } from '../changes/plan-view.js';

export interface Suggestion
  extends
    Pick<StoppedOverride, 'key' | 'value' | 'people' | 'devices' | 'target'>,
    Partial<Pick<SuggestedHost, 'risks' | 'extension' | 'covers' | 'count' | 'examples'>> {
  source: 'activity' | 'settings';
  /** Why to think twice. Null only for a host that the policy's checks have nothing against. */
  risk: string | null;
  /** What to bear in mind, though it is no reason to leave the entry out. */
  note?: string;
}

const ONE_PERSON = 'Only one person asked, and activity can be forged.';
const NEEDS_COMMAND = "Its entry needs the extension's command line, which no device reports.";

const RISKS: Record<NonNullable<Setting['holds']>, string> = {
  command: 'It runs outside the sandbox, where no lock applies.',
  readPath: 'It reopens what the policy denies.',
  writePath: 'It opens a path that the policy protects.',
  permissionRule: 'It is allowed for everyone, with no prompt.',
  domain: 'It is no plain host name.',
};

function sentences(risks: readonly HostRisk[]): string | null {
  return risks.map(({ message }) => message).join(' ') || null;
}

/** Those of most people first. A host that activity and settings both name is one entry, which keeps any risk. */
export function merged(hosts: readonly SuggestedHost[], settings: readonly Suggestion[]): Suggestion[] {
  const idOf = ({ key, value, target }: Pick<Suggestion, 'key' | 'value' | 'target'>): string =>
    JSON.stringify([key, value, target]);
  const twins = new Map(settings.map((each) => [idOf(each), each]));
  const ofHosts = hosts.map((host) => {
    const { cutShort = false, ...entry } = host;
    const twin = twins.get(idOf(host));
    twins.delete(idOf(host));
    const risk = sentences(host.risks) ?? twin?.risk ?? (listPathOf(host.key) ? null : NEEDS_COMMAND);
    const [people, devices] = [
      Math.max(host.people, twin?.people ?? 0),
      Math.max(host.devices, twin?.devices ?? 0),
    ];
    const note = people === 1 && { note: ONE_PERSON };
    return { cutShort, entry: { ...entry, source: 'activity' as const, people, devices, risk, ...note } };
  });
  return [...ofHosts, ...[...twins.values()].map((entry) => ({ cutShort: false, entry }))]
    .sort((a, b) => Number(a.cutShort) - Number(b.cutShort) || b.entry.people - a.entry.people)
    .map(({ entry }) => entry);
}

/** Where its key is in a policy file. Null where a file has no place for it as it is. */
export function pathOf({ key }: Pick<Suggestion, 'key'>): string[] | null {
  const ofHosts = HOST_KEYS.find((each) => each === key);
  if (ofHosts) return listPathOf(ofHosts);
  const setting = settingFor(key);
  return setting ? ['settings', ...setting.path] : null;
}

/** Who needs it, and what speaks against it. */
export function aboutText({ people, devices, covers, risk, note }: Suggestion): string {
  const shown =
    covers && covers.slice(0, 5).join(', ') + (covers.length > 5 ? ` and ${covers.length - 5} more` : '');
  const remarks = [risk !== null && `RISKY: ${risk}`, shown && `For ${shown}.`, note].filter(Boolean);
  return whom({ people, devices }) + (remarks.length > 0 ? `. ${remarks.join(' ')}` : '');
}

/** In the order given, without the hosts that were `dismissed`. */
export function suggestionsFor(
  stopped: readonly StoppedOverride[],
  content: PolicyContent,
  dismissed: readonly string[] = [],
): Suggestion[] {
  const settings = claudeCodeSettings(content);
  const denies = {
    deniedDomains: valueAt(settings, ['sandbox', 'network', 'deniedDomains']),
    deny: valueAt(settings, ['sandbox', 'network', 'deny']),
  };
  const permissions = { deny: valueAt(settings, ['permissions', 'deny']) };
  const warningOn = (host: string): string | null => {
    const network = { ...denies, allowManagedDomainsOnly: true, allowedDomains: [host] };
    const text = JSON.stringify({
      name: 'draft',
      settings: { sandbox: { enabled: true, network }, permissions },
    });
    const { problems } = compilePolicies([{ file: 'draft.json', text }], []);
    return (
      problems.find(({ severity, path }) => severity !== 'note' && path.includes('allowedDomains'))
        ?.message ?? null
    );
  };
  const drafter = new EntryDrafter(content);
  const riskOf = (host: string): string | null => {
    const endpoint = parseEndpoint(host.replace(/^\*\./, 'any.'));
    return (
      warningOn(host) ?? (endpoint && sentences(drafter.entryFor({ ...endpoint, kind: 'connect' }).risks))
    );
  };
  const closed = dismissed.flatMap((each) => parseEndpoint(each) ?? []);
  const isDismissed = ({ key, value }: StoppedOverride): boolean => {
    const pattern = parseDomainPattern(hostOf(settingFor(key), value) ?? '');
    return pattern?.reach === 'exact' && closed.some((each) => matchesEndpoint(pattern, each));
  };
  const source = 'settings';
  return stopped
    .filter((each) => !isDismissed(each))
    .map(({ key, value, people, devices, target }) => {
      if (target) {
        const risk = `It is a setting of ${TARGET_TITLES[target]}, which a policy cannot list as it is.`;
        return { key, value, people, devices, target, risk, source };
      }
      const setting = settingFor(key);
      const host = hostOf(setting, value);
      const risk =
        value === undefined || !setting
          ? 'It runs code outside the sandbox or may hold a secret, so devices do not report its value.'
          : host !== undefined
            ? riskOf(host)
            : setting.holds
              ? RISKS[setting.holds]
              : 'It loosens the policy for everyone.';
      return { key, value, people, devices, risk, source };
    });
}

function hostOf(setting: Setting | undefined, value: Json | undefined): string | undefined {
  if (typeof value !== 'string') return undefined;
  if (setting?.holds === 'domain') return value;
  const rule = setting?.holds === 'permissionRule' ? sandboxRuleOf(value) : null;
  return rule?.kind === 'domain' ? rule.domain : undefined;
}

interface Branch {
  branches: Map<string, Branch>;
  lines: string[];
  /** Whether any entry in it is not commented out. */
  live: boolean;
}

/**
 * Risky entries are commented out, with any key that holds only such, so that pasting the whole adds none of them.
 * Keys come from the table of settings, and values are quoted ASCII on one line, whether commented out or not.
 */
export function suggestionsYaml(
  suggestions: readonly Suggestion[],
  preface: string[],
  extensions?: Impact['extensions'],
): string {
  const top: Branch = { branches: new Map(), lines: [], live: false };
  const undrafted: string[] = [];
  const ofOthers: string[] = [];
  const ofExtensions: string[] = [];
  for (const suggestion of suggestions) {
    const { key, value, people, devices, target, risk, extension } = suggestion;
    const [who, about] = [whom({ people, devices }), ascii(aboutText(suggestion))];
    if (target) {
      ofOthers.push(`#   ${ascii(JSON.stringify(stoppedCell({ key, value, target })))}: ${who}`);
      continue;
    }
    if (extension !== undefined) {
      const own = aboutText({ ...suggestion, risk: risk === NEEDS_COMMAND ? null : risk });
      ofExtensions.push(`#   ${ascii(`${JSON.stringify(extension)}: ${JSON.stringify(value)} # ${own}`)}`);
      continue;
    }
    const path = pathOf(suggestion);
    if (!path || value === undefined) {
      undrafted.push(`#   ${ascii(JSON.stringify(key))}: ${who}`);
      continue;
    }
    const isList = (settingFor(key)?.kind ?? 'list') === 'list';
    let branch = top;
    for (const name of isList ? path : path.slice(0, -1)) {
      const next = branch.branches.get(name) ?? { branches: new Map(), lines: [], live: false };
      branch.branches.set(name, next);
      next.live ||= risk === null;
      branch = next;
    }
    const entry = `${isList ? '-' : `${path.at(-1)}:`} ${ascii(JSON.stringify(value))} # ${about}`;
    branch.lines.push(risk === null ? entry : `# ${entry}`);
  }
  return [
    ...preface.map((line) => `# ${ascii(line)}`),
    suggestions.length > 0
      ? '# Review each entry. Risky ones are commented out.'
      : '# There is nothing to suggest.',
    ...linesOf(top),
    ...(ofExtensions.length > 0
      ? [
          '# Asked for by one extension. To open a host to an MCP server alone, list it under extensions.mcpServers',
          "# as { command: [...], allowedDomains: [...] }, with that server's exact command line:",
          ...ofExtensions,
        ]
      : []),
    ...(undrafted.length > 0
      ? ['# Also stopped, with values that devices do not report:', ...undrafted]
      : []),
    ...(ofOthers.length > 0 ? ["# Also stopped, in other targets' own settings:", ...ofOthers] : []),
    ...(extensions ? extensionLines(extensions) : []),
  ].join('\n');
}

/** An entry for one needs its exact command line, which no device reports. */
function extensionLines({ total, commonest }: Impact['extensions']): string[] {
  if (total === 0) return [];
  return [
    '# These extensions would be confined or blocked. Devices report no command lines, so nothing is drafted for them.',
    '# A confined server that needs more hosts takes an entry under extensions.mcpServers.',
    ...commonest.map(
      (each) => `#   ${ascii(`${each.to}: ${each.kind} ${JSON.stringify(each.name)}`)}: ${whom(each)}`,
    ),
    ...(total > commonest.length ? [`#   and ${total - commonest.length} more`] : []),
  ];
}

function linesOf({ branches, lines }: Branch): string[] {
  const nested = [...branches].flatMap(([name, branch]) => [
    `${branch.live ? '' : '# '}${name}:`,
    ...linesOf(branch).map((line) => `  ${line}`),
  ]);
  return [...lines, ...nested];
}

/** Also shows up a letter that only looks like a Latin one. */
function ascii(text: string): string {
  return text.replace(/[^ -~]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
