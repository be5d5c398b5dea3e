// Turns recorded hosts into the fewest entries that would let them through without opening more than is safe.
import { groupBy, type HostEntry, type HostRisk } from '@lockstep/model';
import { ALLOWED_DOMAINS, DomainIndex, parseDomainPattern, type DomainPattern } from '@lockstep/settings';
import { byPeople, onlyCutShort, whoAsked, type AskedHost, type Asker, type Whom } from './askers.js';
import type { EntryDrafter } from './host-entry.js';
import { isSafeParent } from './host-risks.js';

/** A wildcard takes at least this many hosts directly under one name, and this many people. */
const SEVERAL = 3;

const CUT_SHORT: HostRisk = {
  code: 'cut-short',
  message: 'Only accounts that went over their share of hosts asked for it, as a flood or a forgery does.',
};

export interface SuggestedEntry extends HostEntry, Whom {
  /** The name of the extension whose list it belongs in. */
  extension?: string;
  /** The hosts that a wildcard stands for. */
  covers?: string[];
  count: number;
  cutShort?: true;
}

interface Draft extends HostEntry {
  extension?: string | undefined;
  covers?: string[];
  /** Null for a local port. */
  pattern: DomainPattern | null;
  asked: AskedHost[];
}

/**
 * Those of most people first. What the policy lists already is left out.
 * @param dismissed They get no entry, and no wildcard covers them.
 */
export function suggestEntries(
  drafter: EntryDrafter,
  asked: readonly AskedHost[],
  dismissed: readonly DomainPattern[],
): SuggestedEntry[] {
  const isDismissed = new DomainIndex<true>();
  for (const pattern of dismissed) isDismissed.add(pattern, true);
  const wanted = asked.filter(
    (each) =>
      !['listed', 'unbound'].includes(drafter.rules.verdict(each)) &&
      isDismissed.covering({ reach: 'exact', host: each.host, port: each.port }).length === 0,
  );
  const exact = withoutCovered(exactDrafts(drafter, wanted));
  const closed = [...dismissed, ...drafter.rules.denied];
  return withoutCovered([...wildcards(drafter, exact, closed), ...exact])
    .map(({ key, value, risks, covers, extension, asked: hosts }): SuggestedEntry => {
      const askers = askersOf(hosts);
      return {
        key,
        value,
        risks,
        ...(covers && { covers }),
        ...(extension !== undefined && { extension }),
        ...whoAsked(askers),
        count: hosts.reduce((sum, { count }) => sum + count, 0),
        ...(onlyCutShort(askers) && { cutShort: true }),
      };
    })
    .sort((a, b) => byPeople(a, b) || String(a.value).localeCompare(String(b.value), 'en'));
}

function askersOf(hosts: readonly AskedHost[]): Asker[] {
  return hosts.flatMap(({ askers }) => askers);
}

function exactDrafts(drafter: EntryDrafter, asked: readonly AskedHost[]): Draft[] {
  const entries = asked.map((host) => ({ host, ...drafter.entryFor(host) }));
  // A port that is denied must not hold back the host's other port.
  const groups = groupBy(entries, ({ key, value, risks, host }) =>
    JSON.stringify([key, value, key === 'extensions.mcpServers' && host.extension, risks[0]?.code]),
  );
  return [...groups.values()].map((group) => {
    const [{ key, value, risks, host }] = group;
    const hosts = group.map((each) => each.host);
    return {
      key,
      value,
      risks: onlyCutShort(askersOf(hosts)) ? [...risks, CUT_SHORT] : risks,
      extension: key === 'extensions.mcpServers' ? host.extension : undefined,
      pattern: typeof value === 'string' ? parseDomainPattern(value) : null,
      asked: hosts,
    };
  });
}

/** An entry with no risk takes over those that it covers. WebFetch and extensions reach the commands' hosts too. */
function withoutCovered(drafts: readonly Draft[]): Draft[] {
  const copies = drafts.map((draft) => ({ ...draft, asked: [...draft.asked] }));
  const index = new DomainIndex<Draft>();
  for (const draft of copies) if (draft.pattern && draft.risks.length === 0) index.add(draft.pattern, draft);
  return copies.filter((draft) => {
    if (!draft.pattern || draft.risks.some(({ code }) => code === 'denied')) return true;
    const others = index.covering(draft.pattern).filter((other) => other !== draft);
    const widest =
      others.findLast(({ key }) => key === ALLOWED_DOMAINS) ??
      others.findLast(({ key, extension }) => key === draft.key && extension === draft.extension);
    for (const host of draft.asked) widest?.asked.push(host);
    return widest === undefined;
  });
}

function wildcards(
  drafter: EntryDrafter,
  exact: readonly Draft[],
  closed: readonly DomainPattern[],
): Draft[] {
  const families = groupBy(exact, ({ key, pattern, risks }) =>
    pattern?.port === null && risks.length === 0 && key !== 'extensions.mcpServers'
      ? `${key} ${parentOf(pattern.host)}`
      : null,
  );
  const risky = exact.flatMap(({ pattern, risks }) => (pattern && risks.length > 0 ? pattern : []));
  const barred = new Set([...closed, ...risky].flatMap(namesAbove));
  return [...families.values()].flatMap((siblings) => {
    const [{ key, value }] = siblings;
    const parent = parentOf(String(value));
    const pattern: DomainPattern = { reach: 'subdomains', host: parent, port: null };
    if (siblings.length < SEVERAL || barred.has(parent) || !isSafeParent(parent)) return [];
    if (!isWidelyUsed(siblings) || drafter.failedTests(pattern, key).length > 0) return [];
    const covers = siblings.map((each) => String(each.value)).sort();
    return [{ key, value: `*.${parent}`, risks: [], covers, pattern, asked: [] }];
  });
}

function parentOf(host: string): string {
  return host.split('.').slice(1).join('.');
}

/** The names over which a wildcard would cover some of the pattern. */
function namesAbove({ reach, host }: DomainPattern): string[] {
  const labels = host.split('.');
  return labels.map((_, from) => labels.slice(from).join('.')).slice(reach === 'exact' ? 1 : 0);
}

/** One person can forge any number of siblings, so two must remain whoever is left out. */
function isWidelyUsed(siblings: readonly Draft[]): boolean {
  const sound = siblings.map(({ asked }) => askersOf(asked).filter(({ cutShort }) => !cutShort));
  const { people, devices } = whoAsked(sound.flat());
  const ofOnePerson = groupBy(sound, ([first, ...rest]) =>
    first && rest.every(({ user }) => user === first.user) ? first.user : null,
  );
  const isBacked = [...ofOnePerson.values()].every((own) => siblings.length - own.length >= 2);
  return people >= SEVERAL && devices > 1 && isBacked;
}
