// Turns recorded hosts into the fewest entries that would let them through without opening more than is safe.
import type { HostEntry, HostRisk } from '@lockstep/model';
import { ALLOWED_DOMAINS, DomainIndex, parseDomainPattern, type DomainPattern } from '@lockstep/settings';
import type { AskedHost, Askers, Demand, Example, Steps } from './askers.js';
import type { EntryDrafter } from './host-entry.js';
import { isSafeParent } from './host-risks.js';

/** A wildcard takes at least this many hosts directly under one name, and this many people. */
const SEVERAL = 3;

const CUT_SHORT: HostRisk = {
  code: 'cut-short',
  message: 'Only accounts that went over their share of hosts asked for it, as a flood or a forgery does.',
};

export interface SuggestedEntry extends HostEntry, Demand {
  /** The name of the extension whose list it belongs in. */
  extension?: string;
  /** The hosts that a wildcard stands for. */
  covers?: string[];
  examples: Example[];
}

interface Draft extends HostEntry {
  extension: string | undefined;
  covers: string[] | undefined;
  /** Null for a local port. */
  pattern: DomainPattern | null;
  asked: AskedHost[];
}

/**
 * The first `limit`, those of most people first. What the policy lists already is left out.
 * @param dismissed They get no entry, and no wildcard covers them.
 */
export function* suggestEntries(
  drafter: EntryDrafter,
  { hosts, askers }: { hosts: Iterable<AskedHost>; askers: Askers },
  dismissed: readonly DomainPattern[],
  limit: number,
): Steps<{ total: number; entries: SuggestedEntry[] }> {
  const exact = yield* withoutCovered(yield* exactDrafts(drafter, hosts, askers, dismissed));
  const wide = yield* wildcards(drafter, exact, askers, [...dismissed, ...drafter.rules.denied]);
  const drafts = wide.length === 0 ? exact : yield* withoutCovered([...wide, ...exact]);
  const byName = new Intl.Collator('en');
  const first = yield* askers.commonest(
    drafts,
    ({ asked }) => asked,
    (a, b) => byName.compare(String(a.value), String(b.value)),
    limit,
  );
  const entries = first.map(({ item: { key, value, risks, covers, extension }, figures }) => ({
    key,
    value,
    risks,
    ...(covers && { covers: covers.sort() }),
    ...(extension !== undefined && { extension }),
    ...figures,
  }));
  return { total: drafts.length, entries };
}

function* exactDrafts(
  drafter: EntryDrafter,
  hosts: Iterable<AskedHost>,
  askers: Askers,
  dismissed: readonly DomainPattern[],
): Steps<Draft[]> {
  const isDismissed = new DomainIndex<true>();
  for (const pattern of dismissed) isDismissed.add(pattern, true);
  const drafts: Draft[] = [];
  const byValue = new Map<HostEntry['value'], Draft[]>();
  for (const host of hosts) {
    yield;
    const verdict = drafter.rules.verdict(host);
    if (verdict === 'listed' || verdict === 'unbound') continue;
    if (isDismissed.covering({ reach: 'exact', host: host.host, port: host.port }).length > 0) continue;
    const { key, value, risks } = drafter.entryFor(host);
    const extension = key === 'extensions.mcpServers' ? host.extension : undefined;
    // A port that is denied must not hold back the host's other port.
    const same = byValue
      .get(value)
      ?.find(
        (each) => each.key === key && each.extension === extension && each.risks[0]?.code === risks[0]?.code,
      );
    if (same) {
      same.asked.push(host);
      continue;
    }
    const pattern = typeof value === 'string' ? parseDomainPattern(value) : null;
    const draft = { key, value, risks, extension, covers: undefined, pattern, asked: [host] };
    drafts.push(draft);
    addTo(byValue, value, draft);
  }
  for (const draft of drafts) {
    if (askers.onlyCutShort(draft.asked)) draft.risks = [...draft.risks, CUT_SHORT];
    yield;
  }
  return drafts;
}

function addTo<Key>(groups: Map<Key, Draft[]>, key: Key, draft: Draft): void {
  const group = groups.get(key);
  if (group) group.push(draft);
  else groups.set(key, [draft]);
}

/**
 * An entry with no risk takes over the hosts of those that it covers. WebFetch and extensions reach the commands'
 * hosts too.
 */
function* withoutCovered(drafts: readonly Draft[]): Steps<Draft[]> {
  const index = new DomainIndex<Draft>();
  for (const draft of drafts) {
    if (draft.pattern && draft.risks.length === 0) index.add(draft.pattern, draft);
    yield;
  }
  const kept: Draft[] = [];
  for (const draft of drafts) {
    const others =
      draft.pattern && !draft.risks.some(({ code }) => code === 'denied')
        ? index.covering(draft.pattern)
        : [];
    const widest =
      others.findLast((other) => other !== draft && other.key === ALLOWED_DOMAINS) ??
      others.findLast(
        (other) => other !== draft && other.key === draft.key && other.extension === draft.extension,
      );
    if (widest) for (const host of draft.asked) widest.asked.push(host);
    else kept.push(draft);
    yield;
  }
  return kept;
}

function* wildcards(
  drafter: EntryDrafter,
  exact: readonly Draft[],
  askers: Askers,
  closed: readonly DomainPattern[],
): Steps<Draft[]> {
  const families = new Map<string, Draft[]>();
  const barred = new Set(closed.flatMap(namesAbove));
  for (const draft of exact) {
    const { key, pattern, risks } = draft;
    if (pattern && risks.length > 0) for (const name of namesAbove(pattern)) barred.add(name);
    else if (pattern?.port === null && key !== 'extensions.mcpServers')
      addTo(families, `${key} ${parentOf(pattern.host)}`, draft);
    yield;
  }
  const drafts: Draft[] = [];
  for (const siblings of families.values()) {
    yield;
    const { key, value } = siblings[0] as Draft;
    const parent = parentOf(String(value));
    const pattern: DomainPattern = { reach: 'subdomains', host: parent, port: null };
    if (siblings.length < SEVERAL || barred.has(parent) || !isSafeParent(parent)) continue;
    if (!(yield* isWidelyUsed(siblings, askers)) || drafter.failedTests(pattern, key).length > 0) continue;
    const covers = siblings.map((each) => String(each.value));
    drafts.push({ key, value: `*.${parent}`, risks: [], extension: undefined, covers, pattern, asked: [] });
  }
  return drafts;
}

function parentOf(host: string): string {
  return host.includes('.') ? host.slice(host.indexOf('.') + 1) : '';
}

/** The names over which a wildcard would cover some of the pattern. */
function namesAbove({ reach, host }: DomainPattern): string[] {
  const names = reach === 'exact' ? [] : [host];
  for (let name = parentOf(host); name !== ''; name = parentOf(name)) names.push(name);
  return names;
}

/** One person can forge any number of siblings, so two must remain whoever is left out. */
function* isWidelyUsed(siblings: readonly Draft[], askers: Askers): Steps<boolean> {
  const ofOnePerson = new Map<string, Draft[]>();
  const hosts: AskedHost[] = [];
  for (const sibling of siblings) {
    const person = askers.onlyPerson(sibling.asked);
    if (person !== null) addTo(ofOnePerson, person, sibling);
    for (const host of sibling.asked) hosts.push(host);
    yield;
  }
  const { people, devices } = askers.demand(hosts, true);
  const isBacked = [...ofOnePerson.values()].every((own) => siblings.length - own.length >= 2);
  return people >= SEVERAL && devices > 1 && isBacked;
}
