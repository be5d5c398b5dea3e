import { error, type JsonObject, type Remark } from '@lockstep/model';
import { entriesIn, keysHolding, ruleEntriesIn, type ListEntry } from '@lockstep/settings';
import { LIMITS } from '../source.js';

/** Counts over every list, and over the permission rules that name a domain or a path. */
export function checkSize(settings: JsonObject): Remark[] {
  const rules = (kind: 'domain' | 'read' | 'write'): ListEntry[] =>
    keysHolding('permissionRule').flatMap((key) => ruleEntriesIn(settings, key, kind));
  const domains = entriesIn(settings, ...keysHolding('domain')).concat(rules('domain'));
  const paths = entriesIn(settings, ...keysHolding('readPath', 'writePath')).concat(
    rules('read'),
    rules('write'),
  );
  const deep = paths.filter(({ text }) => text.length > 4096 || text.split('/').length > LIMITS.pathSegments);
  const message = `The path is longer than 4,096 characters, or more than ${LIMITS.pathSegments} folders deep.`;
  return [
    ...overLimit(domains, 'domains'),
    ...overLimit(paths, 'paths'),
    ...deep.map(({ at }) => error('invalid-path', at, message)),
  ];
}

function overLimit(entries: ListEntry[], what: 'domains' | 'paths'): Remark[] {
  const first = entries[LIMITS[what]];
  if (!first) return [];
  const [found, limit] = [entries.length, LIMITS[what]].map((amount) => amount.toLocaleString('en-US'));
  const message = `The policy has ${found} ${what}; the limit is ${limit}.`;
  const fix =
    what === 'domains' ? 'Use wildcards for hosts under one name.' : 'Name folders, not their files.';
  return [error(`too-many-${what}`, first.key.split('.'), message, fix)];
}
