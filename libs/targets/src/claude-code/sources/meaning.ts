import { isJsonObject, type Json } from '@lockstep/model';
import {
  parseDomainPattern,
  roundUpDomainPattern,
  sandboxRuleOf,
  type DomainPattern,
  type Setting,
} from '@lockstep/settings';

export type DomainList = 'allowedDomains' | 'deniedDomains';
export type PathList = 'allowRead' | 'denyRead' | 'allowWrite' | 'denyWrite';

/**
 * What reopens a read deny. `plain`: any allow or write grant at or under it. `firm`: only `allowRead` or a
 * working folder. `sealed`: nothing. `masked`: nothing, but commands may be shown a copy without the secret.
 */
export type Hold = 'plain' | 'firm' | 'sealed' | 'masked';

export interface DomainMeaning {
  list: DomainList;
  pattern: DomainPattern;
  /** It speaks of some requests to the host only. */
  partial: boolean;
  /** The pattern is wider than what was written, as the client was seen to take it on Linux. */
  roundedUp?: true;
}

export interface PathMeaning {
  list: PathList;
  /** Not yet anchored. */
  text: string;
  hold: Hold;
}

export const REFUSALS = 'sandbox.network.deny';

const WHOLE_TOOL = /^(Write|Edit|WebFetch(\(\*?\))?)$/;

/** Many keys spell the same six lists. This is an entry in those terms. */
export type Meaning = DomainMeaning | PathMeaning;

/** A string says why that part of the entry means nothing. Null: the setting holds no hosts or paths. */
export function meaningsOf({ key, holds, widens }: Setting, item: Json): (Meaning | string)[] | null {
  const allows = widens === 'adding';
  const fields = isJsonObject(item) ? item : {};
  const texts = (field: string): string[] =>
    [fields[field] ?? item].flat().filter((text) => typeof text === 'string');

  if (holds === 'permissionRule') {
    const rule = typeof item === 'string' ? sandboxRuleOf(item) : null;
    // A rule on a whole tool names no host or path, but lets that tool past the sandbox's lists.
    if (!rule) return allows && typeof item === 'string' && WHOLE_TOOL.test(item) ? null : [];
    if (rule.kind === 'domain') return [domain(rule.domain, allows, false)];
    if (rule.kind === 'read') return allows ? [] : [path('denyRead', rule.path)];
    return [path(allows ? 'allowWrite' : 'denyWrite', rule.path)];
  }
  if (holds === 'domain') {
    const partial = ['access', 'path', 'when', 'unless'].some((field) => field in fields);
    if (key === REFUSALS) return texts('domain').flatMap((text) => refusal(text, partial));
    return texts('domain').map((text) => domain(text, allows, partial));
  }
  if (holds !== 'readPath' && holds !== 'writePath') return null;
  return texts('path').flatMap((text) => {
    if (holds === 'writePath') return [path(allows ? 'allowWrite' : 'denyWrite', text)];
    if (allows) return [path('allowRead', text)];
    if (key === 'sandbox.filesystem.denyRead') return [path('denyRead', text)];
    if (key === 'sandbox.credentials.files') {
      return [path('denyRead', text, fields['mode'] === 'deny' ? 'sealed' : 'masked')];
    }
    const reads = fields['access'] === 'write' ? [] : [path('denyRead', text, 'firm')];
    return [...reads, path('denyWrite', text)];
  });
}

function domain(text: string, allows: boolean, partial: boolean): Meaning | string {
  // The client forgives a final dot in a deny, and not in an allow.
  const pattern = parseDomainPattern(allows ? text : text.replace(/\.$/, ''));
  if (!pattern) return 'it is no host name or wildcard, so it matches nothing';
  return { list: allows ? 'allowedDomains' : 'deniedDomains', pattern, partial };
}

function refusal(text: string, partial: boolean): (Meaning | string)[] {
  const [asWritten, patterns] = [domain(text, false, partial), roundUpDomainPattern(text)];
  const [first] = patterns;
  if (!first || (typeof asWritten !== 'string' && first.reach !== 'any') || /^\*(:|$)/.test(text))
    return [asWritten];
  // A rule that the client cannot read binds every request, whichever ones it names.
  const readable = /^[^\s/]+$/.test(text);
  return patterns.map((pattern) => ({
    list: 'deniedDomains',
    pattern,
    partial: partial && readable,
    roundedUp: true,
  }));
}

function path(list: PathList, text: string, hold: Hold = 'plain'): Meaning | string {
  return text === '' || text.includes('\0') ? 'it is no path' : { list, text, hold };
}
