// A denied path needs three forms: `denyRead` for commands, `credentials.files` so that no write grant reopens
// it, and a `Read()` rule for the Read tool. An `allowRead` entry cannot reopen part of a path that is denied in the last
// two forms, so a path with an opening inside it does not get them.
import { type Addition, type JsonObject } from '@lockstep/model';
import {
  opensPartOf,
  coversPath,
  DENY_READ,
  isOn,
  openingsOf,
  READ_LOCK,
  readRuleFor,
  RULES,
  SEALS,
  spellingOf,
  type Denial,
  type PathPattern,
} from '@lockstep/settings';

const SSH_KEYS = ['id_dsa', 'id_ecdsa', 'id_ecdsa_sk', 'id_ed25519', 'id_ed25519_sk', 'id_rsa'];

export function pathAdditions(settings: JsonObject, denials: readonly Denial[]): Addition[] {
  const present = new Set(denials.map(({ key, pattern }) => `${key} ${pattern.path}`));
  const closedWhole = new Set(denials.filter(({ obstacle }) => !obstacle).map(({ pattern }) => pattern.path));
  const additions: Addition[] = [];
  for (const denial of denials) {
    if (denial.obstacle && closedWhole.has(denial.pattern.path)) continue;
    for (const pattern of closable(denial, settings)) {
      const add = (rule: string, key: string, value: Addition['value']): void => {
        if (present.has(`${key} ${pattern.path}`)) return;
        present.add(`${key} ${pattern.path}`);
        const cause = { key: denial.key, value: denial.item };
        additions.push({ op: 'append', path: key.split('.'), value, rule, cause });
      };
      const path = spellingOf(pattern);
      add('deny-commands', DENY_READ, path);
      // Without the read lock, the author leaves users free to reopen a path.
      if (isOn(settings, READ_LOCK) && !pattern.glob) add('seal-path', SEALS, { mode: 'deny', path });
      add('deny-read-tool', RULES, readToolRule(pattern.glob ? path : `${path}/**`));
    }
  }
  return additions;
}

/** What can be closed for good. Where ~/.ssh has a carve-out such as known_hosts, that is its usual keys. */
function closable({ key, pattern, obstacle }: Denial, settings: JsonObject): PathPattern[] {
  // A rule with a wildcard already binds commands and the Read tool, and cannot be sealed.
  if (obstacle === null) return key === RULES && pattern.glob ? [] : [pattern];
  if (spellingOf(pattern) !== '~/.ssh') return [];
  const inside = openingsOf(settings).filter((open) => opensPartOf(open.pattern, pattern));
  return SSH_KEYS.map((name) => ({ path: `${pattern.path}/${name}`, glob: false })).filter(
    (file) => !inside.some((open) => coversPath(open.pattern, file)),
  );
}

/** To the Read tool `./x` is an `x` at any depth, while in a managed rule `/x` is the project's own. */
function readToolRule(path: string): string {
  return readRuleFor(path).replace(/^Read\(\.\//, 'Read(/');
}
