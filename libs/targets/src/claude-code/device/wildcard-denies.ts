// A finding for each wildcard deny that matches so many files that the client's commands fail or crawl.
import { hasGlob } from '@lockstep/settings';
import { dropFinder } from '../rules/dropped-entries.js';
import { entriesAt } from '../rules/effective-sandbox.js';
import { pathRuleOf, projectRule } from '../rules/path-rules.js';
import { burdenOf, hiddenWithoutWildcards, WildcardSearch } from '../rules/wildcards.js';
import type { Entry } from '../sources/entry.js';
import type { Note } from '../sources/source.js';
import { ANY_PROJECT } from './local-overrides.js';
import type { UserContext } from './user-context.js';

/** Names looked at for one account, and under one folder. No lock depends on it, and `explain` searches further. */
const ALLOWANCE = { account: 60_000, folder: 30_000 };
/** For each session: those that the search would have no time for anyway are not worked out. */
const MOST_RULES = 100;

export function wildcardNotes({ user, gates, intent }: UserContext): Note[] {
  if (!user.view || intent.exempt || (gates.platform !== 'linux' && gates.platform !== 'wsl')) return [];
  if (gates.own.get('sandbox.enabled')?.value !== true) return [];
  const search = new WildcardSearch(user.view.disk, ALLOWANCE.account, ALLOWANCE.folder);
  const everywhere = [...gates.managed.entries, ...entriesAt(user.sources, 'claude-code', 'user')].filter(
    isWildcardDeny,
  );
  const notes: Note[] = [];
  // The client adds each new project at the end of its list.
  const sessions =
    user.projects.length > 0 ? user.projects.toReversed() : [{ folder: ANY_PROJECT, sources: [] }];
  for (const { folder, sources } of sessions) {
    if (search.isSpent) break;
    const own = entriesAt(sources, 'claude-code', 'local', 'project').filter(isWildcardDeny);
    if (everywhere.length + own.length === 0) continue;
    const [whyDropped, denies] = [dropFinder(gates, folder), gates.ownDenies(folder)];
    const rules = [...everywhere, ...own]
      .slice(0, MOST_RULES)
      .flatMap((entry) => (whyDropped(entry) ? [] : (pathRuleOf(entry, gates, folder) ?? [])));
    const isHidden = (path: string): boolean =>
      hiddenWithoutWildcards([...denies(path).map(({ rule }) => rule), projectRule(folder)])(path);
    const burden = burdenOf(search.matches(rules, isHidden), [folder]);
    if (!burden) continue;
    const { scope, file, key, value } = burden.rule.origin;
    const shown = JSON.stringify(value).slice(0, 300);
    const where = scope === 'managed' ? 'the managed settings' : file;
    notes.push({
      // It is about this user's files, whoever wrote the rule.
      file: folder === ANY_PROJECT ? user.home : folder,
      scope: 'project',
      key: '',
      effect: 'ignored',
      lock: null,
      message: `${shown} under ${key} in ${where} ${burden.reason}`,
      remedy: burden.fix,
    });
  }
  return notes;
}

export function isWildcardDeny({ meaning }: Entry): boolean {
  return meaning?.list === 'denyRead' && hasGlob(meaning.text.replace(/\/\*\*$/, ''));
}
