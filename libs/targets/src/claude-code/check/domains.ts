// Domain entries that open too much, say nothing new, or can never apply.
import { note, quoted, warning, type JsonObject, type Remark } from '@lockstep/model';
import {
  DomainIndex,
  entriesIn,
  formatDomainPattern,
  parseDomainPattern,
  roundUpDomainPattern,
  ruleEntriesIn,
  type DomainPattern,
  type ListEntry,
} from '@lockstep/settings';
import { parse } from 'tldts';

/** Anyone can get a name under these, though the public suffix list has only deeper parts of them. */
const SHARED_HOSTS = ['amazonaws.com', 'windows.net', 'googleapis.com', 'sharepoint.com', 'atlassian.net'];

type Listed = ListEntry & { pattern: DomainPattern };

export function* checkDomains(settings: JsonObject): Generator<Remark> {
  const own = listed(entriesIn(settings, 'sandbox.network.allowedDomains'));
  const others = listed([
    ...entriesIn(settings, 'sandbox.network.allow'),
    ...ruleEntriesIn(settings, 'permissions.allow', 'domain'),
  ]);
  const denied = listed(entriesIn(settings, 'sandbox.network.deniedDomains'));
  const wholly = listed([
    ...entriesIn(settings, 'sandbox.network.deny'),
    ...ruleEntriesIn(settings, 'permissions.deny', 'domain'),
  ]);
  const allows = indexOf(own);
  const denies = indexOf([...denied, ...wholly.filter(({ item }) => typeof item === 'string')]);
  for (const { at, text, pattern } of [...own, ...others]) {
    const [deny] = denies.covering(pattern);
    if (deny)
      yield warning(
        'never-applies',
        at,
        `${quoted(text)} can never apply: ${quoted(deny.text)} is denied, and a deny wins.`,
      );
    else if (isShared(pattern)) {
      const message = `Strangers can host under ${quoted(text)}, so commands can send data to anyone.`;
      yield warning('broad-domain', at, message, 'List the hosts that are needed by name.');
    }
  }
  for (const { at, text, pattern } of own) {
    const apex: DomainPattern = { ...pattern, reach: 'exact' };
    if (
      pattern.reach !== 'subdomains' ||
      isShared(pattern) ||
      allows.covering(apex).length + denies.covering(apex).length > 0
    )
      continue;
    yield note(
      'apex-not-covered',
      at,
      `${quoted(text)} does not cover ${pattern.host} itself.`,
      'List that too, if it is needed.',
    );
  }
  yield* roundedUp(entriesIn(settings, 'sandbox.network.deny'));
  yield* redundant(own, allows);
  yield* redundant(denied, indexOf(denied));
}

/** On Linux the client can match only a leading `*.`, and refuses more rather than less. */
function* roundedUp(refusals: ListEntry[]): Generator<Remark> {
  for (const { at, text } of refusals) {
    const [rounded] = roundUpDomainPattern(text);
    if (!rounded || !text.replace(/^\*(\.|:|$)|:\*$/g, '').includes('*')) continue;
    const refused = rounded.reach === 'any' ? 'every host' : `all of ${quoted(formatDomainPattern(rounded))}`;
    const message = `On Linux, ${quoted(text)} blocks ${refused}, allowed hosts included.`;
    yield warning(
      'deny-too-wide',
      at,
      message,
      'List the hosts by name, or use "*." as the whole first label.',
    );
  }
}

function listed(entries: ListEntry[]): Listed[] {
  return entries.flatMap((entry) => {
    const pattern = parseDomainPattern(entry.text);
    return pattern ? [{ ...entry, pattern }] : [];
  });
}

function indexOf(entries: Listed[]): DomainIndex<Listed> {
  const index = new DomainIndex<Listed>();
  for (const entry of entries) index.add(entry.pattern, entry);
  return index;
}

function* redundant(entries: Listed[], index: DomainIndex<Listed>): Generator<Remark> {
  for (const entry of entries) {
    const wider = index.covering(entry.pattern).find((other) => other !== entry);
    if (wider)
      yield note('redundant', entry.at, `${quoted(entry.text)} is already covered by ${quoted(wider.text)}.`);
  }
}

export function isShared({ reach, host }: DomainPattern): boolean {
  if (reach !== 'subdomains') return reach === 'any';
  // Asking about a name under the host also finds the list's own wildcard rules.
  const { publicSuffix, isIcann, isPrivate } = parse(`any.${host}`, { allowPrivateDomains: true });
  const isSuffix = (isIcann === true || isPrivate === true) && (publicSuffix ?? '').length >= host.length;
  return isSuffix || SHARED_HOSTS.includes(host);
}
