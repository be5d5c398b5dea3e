import type { JsonObject } from '@lockstep/model';
import { entriesOf, keysHolding, ruleEntriesOf, type Entry } from '../entries.js';
import { LIMITS } from '../limits.js';
import { error, type Remark } from '../remark.js';

/** Counts over every list, and over the permission rules that name a domain or a path. */
export function checkSize(settings: JsonObject): Remark[] {
  const rules = (kind: 'domain' | 'read' | 'write'): Entry[] =>
    keysHolding('permissionRule').flatMap((key) => ruleEntriesOf(settings, key, kind));
  const domains = entriesOf(settings, ...keysHolding('domain')).concat(rules('domain'));
  const paths = entriesOf(settings, ...keysHolding('readPath', 'writePath')).concat(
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

function overLimit(entries: Entry[], what: 'domains' | 'paths'): Remark[] {
  const first = entries[LIMITS[what]];
  if (!first) return [];
  const [found, limit] = [entries.length, LIMITS[what]].map((amount) => amount.toLocaleString('en-US'));
  const message = `The policy has ${found} ${what}; the limit is ${limit}.`;
  const fix =
    what === 'domains' ? 'Use wildcards for hosts under one name.' : 'Name folders, not their files.';
  return [error(`too-many-${what}`, first.key.split('.'), message, fix)];
}
