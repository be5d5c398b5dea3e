// What acts outside the sandbox: excluded commands and the environment.
import { error, isJsonObject, quoted, warning, type JsonObject, type Remark } from '@lockstep/model';
import { entriesIn, searchPathFault } from '@lockstep/settings';

export function* checkExclusions(settings: JsonObject): Generator<Remark> {
  for (const { at, text } of entriesIn(settings, 'sandbox.excludedCommands')) {
    const reach = text.includes('*')
      ? `Commands that match ${quoted(text)} run`
      : `${quoted(text)}, exactly as written, runs`;
    const message = `${reach} outside the sandbox, where no domain or path rule applies.`;
    yield warning('excluded-command', at, message, 'Allow the hosts and paths that it needs instead.');
  }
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
    const fault = name === 'PATH' ? searchPathFault(value) : undefined;
    if (fault) yield warning('invalid-search-path', at, `env.PATH ${fault.reason}.`, fault.fix);
    if (SECRET_VALUE.test(value) || (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name))) {
      const message = `${quoted(name)} looks like a secret, and the installed file is world-readable on every device.`;
      yield warning('secret-in-env', at, message, 'Hand it out through a secret store or a helper program.');
    }
  }
}
