// What acts outside the sandbox: excluded commands, permission rules and the environment.
import { error, isJsonObject, note, quoted, warning, type JsonObject, type Remark } from '@lockstep/model';
import {
  entriesIn,
  parseDomainPattern,
  parsePermissionRule,
  sandboxRuleOf,
  type ListEntry,
} from '@lockstep/settings';
import { checkVariable } from './paths.js';

export function* checkExclusions(settings: JsonObject): Generator<Remark> {
  for (const { at, text } of entriesIn(settings, 'sandbox.excludedCommands')) {
    const reach = text.includes('*')
      ? `Commands that match ${quoted(text)} run`
      : `${quoted(text)}, exactly as written, runs`;
    const message = `${reach} outside the sandbox, where no domain or path rule applies.`;
    yield warning('excluded-command', at, message, 'Allow the hosts and paths that it needs instead.');
  }
}

const ROOT_FOLDER =
  /^\/(etc|home|Library|media|mnt|opt|private|proc|root|run|srv|sys|tmp|Users|usr|var|Volumes)(\/|$)/;

export function* checkPermissionRules(settings: JsonObject): Generator<Remark> {
  const denied = new Set(entriesIn(settings, 'permissions.deny').map(({ text }) => text));
  for (const entry of entriesIn(settings, 'permissions.allow', 'permissions.ask', 'permissions.deny')) {
    const remark = checkRule(entry);
    if (remark) yield remark;
    else if (entry.key !== 'permissions.deny' && denied.has(entry.text)) {
      yield warning(
        'never-applies',
        entry.at,
        `${quoted(entry.text)} can never apply: it is denied too, and a deny wins.`,
      );
    }
  }
}

function checkRule({ at, key, text }: ListEntry): Remark | null {
  const invalid = (fix: string): Remark =>
    warning('invalid-rule', at, `The rule ${quoted(text)} matches nothing.`, fix);
  const { tool, argument } = parsePermissionRule(text) ?? {};
  if (tool === undefined || /\s/.test(tool)) return invalid('Write it as Tool or Tool(argument).');
  const rule = sandboxRuleOf(text);
  if (
    tool === 'WebFetch' &&
    argument &&
    (rule?.kind !== 'domain' ||
      /[/\s]/.test(rule.domain) ||
      (!rule.domain.includes('*') && !parseDomainPattern(rule.domain)))
  ) {
    return invalid('Write it as WebFetch(domain:example.com).');
  }
  if (!rule || rule.kind === 'domain') return null;
  const variable = checkVariable(rule.path, at);
  if (variable) return { ...variable, severity: 'warning' };
  if (!/^\/[^/]/.test(rule.path)) return null;
  const say = key === 'permissions.deny' || ROOT_FOLDER.test(rule.path) ? warning : note;
  const message = `In ${quoted(text)}, one slash is the project's folder and not the root. For the root, write /${rule.path.slice(0, 120)}.`;
  return say('rule-not-absolute', at, message, 'For a path in the project, start it with ./ to say so.');
}

const SECRET_NAME = /(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|API_?KEY|KEY|PAT)(_|$)/i;
const HARMLESS_NAME = /_(FILE|PATH|DIR|URL|SOCK|MS|ID|HELPER|CLIENT_KEY|APPLICATION_CREDENTIALS)$/i;
const SECRET_VALUE =
  /:\/\/[^/\s:@]{0,256}:[^/\s@]{1,256}@|\b(Bearer|Basic)( |%20)\S|api[-_]?key[=:]|PRIVATE KEY-|^(sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA)/i;

/** No message here shows a value. */
export function* checkEnvironment({ env }: JsonObject): Generator<Remark> {
  for (const [name, value] of Object.entries(isJsonObject(env) ? env : {})) {
    const at = ['env', name];
    if (/^$|[=\s]/.test(name)) {
      yield error(
        'invalid-variable',
        ['env'],
        'A name under env is empty, or holds = or a space.',
        'Write each as NAME: value.',
      );
      continue;
    }
    if (typeof value !== 'string' || /^(|\d{1,3}|true|false)$/.test(value)) continue;
    if (SECRET_VALUE.test(value) || (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name))) {
      const message = `${quoted(name)} looks like a secret, and the installed file is world-readable on every device.`;
      yield warning('secret-in-env', at, message, 'Hand it out through a secret store or a helper program.');
    }
  }
}
