// A denied path needs three forms: `denyRead` for commands, `credentials.files` so that no write grant reopens
// it, and a `Read()` rule for the Read tool. Nothing carves into the last two, so they do not fit every path.
import { isJsonObject, type Addition, type JsonObject } from '@lockstep/model';
import { coversPath, readRuleFor, type PathPattern } from '@lockstep/settings';
import { entriesOf, isOn, ruleEntriesOf, type Entry } from '../entries.js';
import { carves } from './overlap.js';
import { READ_LOCK } from './pins.js';
import { asHome, entryFor, holdsProjects, patternOf } from './policy-path.js';

const DENY_READ = 'sandbox.filesystem.denyRead';
const DENY = 'sandbox.filesystem.deny';
export const SEALED = 'sandbox.credentials.files';
export const RULES = 'permissions.deny';

const SSH_KEYS = ['id_dsa', 'id_ecdsa', 'id_ecdsa_sk', 'id_ed25519', 'id_ed25519_sk', 'id_rsa'];

export interface Denial extends Entry {
  pattern: PathPattern;
  /** Why the path cannot take the forms that nothing reopens. */
  obstacle: { kind: 'projects' } | { kind: 'carve-out'; by: Entry } | null;
}

const field = ({ item }: Entry, key: string): unknown => (isJsonObject(item) ? item[key] : undefined);

interface Opening {
  entry: Entry;
  pattern: PathPattern;
}

/** Every path that the settings themselves keep readable. A masked file is read, though as a stand-in. */
function openingsOf(settings: JsonObject): Opening[] {
  return [
    ...entriesOf(settings, 'sandbox.filesystem.allowRead', 'sandbox.filesystem.allowWrite'),
    ...entriesOf(settings, 'sandbox.filesystem.allow', 'permissions.additionalDirectories'),
    ...ruleEntriesOf(settings, 'permissions.allow', 'write'),
    ...entriesOf(settings, SEALED).filter((entry) => field(entry, 'mode') === 'mask'),
  ].map((entry) => ({ entry, pattern: asHome(patternOf(entry)) }));
}

/** Every path that the settings close to reading, however it is written. */
export function denialsOf(settings: JsonObject): Denial[] {
  const openings = openingsOf(settings);
  return [
    ...entriesOf(settings, DENY_READ),
    ...entriesOf(settings, DENY).filter((entry) => field(entry, 'access') !== 'write'),
    ...entriesOf(settings, SEALED).filter((entry) => field(entry, 'mode') === 'deny'),
    ...ruleEntriesOf(settings, RULES, 'read'),
  ].map((entry) => {
    const pattern = patternOf(entry);
    if (holdsProjects(pattern)) return { ...entry, pattern, obstacle: { kind: 'projects' } };
    const denied = asHome(pattern);
    const opening = openings.find(
      (open) => reopens(open.entry.key, entry.key) && carves(open.pattern, denied),
    );
    return { ...entry, pattern, obstacle: opening ? { kind: 'carve-out', by: opening.entry } : null };
  });
}

function reopens(opener: string, denier: string): boolean {
  if (denier === SEALED) return false;
  return denier !== DENY || opener === 'sandbox.filesystem.allowRead' || opener === SEALED;
}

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
      const path = entryFor(pattern);
      add('deny-commands', DENY_READ, path);
      // Without the read lock, the author leaves users free to reopen a path.
      if (isOn(settings, READ_LOCK) && !pattern.glob) add('seal-path', SEALED, { mode: 'deny', path });
      add('deny-read-tool', RULES, readToolRule(pattern.glob ? path : `${path}/**`));
    }
  }
  return additions;
}

/** What can be closed for good. Where ~/.ssh has a carve-out such as known_hosts, that is its usual keys. */
function closable({ key, pattern, obstacle }: Denial, settings: JsonObject): PathPattern[] {
  // A rule with a wildcard already binds commands and the Read tool, and cannot be sealed.
  if (obstacle === null) return key === RULES && pattern.glob ? [] : [pattern];
  if (entryFor(pattern) !== '~/.ssh') return [];
  const inside = openingsOf(settings).filter((open) => carves(open.pattern, pattern));
  return SSH_KEYS.map((name) => ({ path: `${pattern.path}/${name}`, glob: false })).filter(
    (file) => !inside.some((open) => coversPath(open.pattern, file)),
  );
}

/** To the Read tool `./x` is an `x` at any depth, while in a managed rule `/x` is the project's own. */
function readToolRule(path: string): string {
  return readRuleFor(path).replace(/^Read\(\.\//, 'Read(/');
}
