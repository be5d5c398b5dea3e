// Policy entries drafted from people's own settings. Every key and value here was written by a user.
import { TARGET_TITLES, valueAt, type Json, type PolicyContent } from '@lockstep/model';
import { compilePolicies } from '@lockstep/policy';
import type { Impact, StoppedOverride } from '@lockstep/protocol';
import { claudeCodeSettings, sandboxRuleOf, settingFor, type Setting } from '@lockstep/settings';
import { stoppedCell, whom } from '../changes/plan-view.js';

export interface Suggestion extends Pick<StoppedOverride, 'key' | 'value' | 'people' | 'devices' | 'target'> {
  /** Why to think twice. Null only for a host that the policy's checks have nothing against. */
  risk: string | null;
}

const RISKS: Record<NonNullable<Setting['holds']>, string> = {
  command: 'It runs outside the sandbox, where no lock applies.',
  readPath: 'It reopens what the policy denies.',
  writePath: 'It opens a path that the policy protects.',
  permissionRule: 'It is allowed for everyone, with no prompt.',
  domain: 'It is no plain host name.',
};

/** In the order given. */
export function suggestionsFor(stopped: readonly StoppedOverride[], content: PolicyContent): Suggestion[] {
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
  return stopped.map(({ key, value, people, devices, target }) => {
    if (target) {
      const risk = `It is a setting of ${TARGET_TITLES[target]}, which a policy cannot list as it is.`;
      return { key, value, people, devices, target, risk };
    }
    const setting = settingFor(key);
    const host = hostOf(setting, value);
    const risk =
      value === undefined || !setting
        ? 'It runs code outside the sandbox or may hold a secret, so devices do not report its value.'
        : host !== undefined
          ? warningOn(host)
          : setting.holds
            ? RISKS[setting.holds]
            : 'It loosens the policy for everyone.';
    return { key, value, people, devices, risk };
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
  for (const { key, value, people, devices, target, risk } of suggestions) {
    const who = whom({ people, devices });
    if (target) {
      ofOthers.push(`#   ${ascii(JSON.stringify(stoppedCell({ key, value, target })))}: ${who}`);
      continue;
    }
    const setting = settingFor(key);
    if (!setting || value === undefined) {
      undrafted.push(`#   ${ascii(JSON.stringify(key))}: ${who}`);
      continue;
    }
    const isList = setting.kind === 'list';
    let branch = top;
    for (const name of ['settings', ...(isList ? setting.path : setting.path.slice(0, -1))]) {
      const next = branch.branches.get(name) ?? { branches: new Map(), lines: [], live: false };
      branch.branches.set(name, next);
      next.live ||= risk === null;
      branch = next;
    }
    const entry = `${isList ? '-' : `${setting.path.at(-1)}:`} ${ascii(JSON.stringify(value))} # ${who}`;
    branch.lines.push(risk === null ? entry : `# ${entry}. RISKY: ${ascii(risk)}`);
  }
  return [
    ...preface.map((line) => `# ${ascii(line)}`),
    suggestions.length > 0
      ? '# Review each entry. Risky ones are commented out.'
      : '# There is nothing to suggest.',
    ...linesOf(top),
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
