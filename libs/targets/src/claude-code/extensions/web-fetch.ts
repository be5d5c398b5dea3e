// What a user's or project's allow rule for the WebFetch tool does under the domain lock.
import {
  coversDomain,
  parseDomainPattern,
  parsePermissionRule,
  type DomainPattern,
} from '@lockstep/settings';
import type { Gates } from '../rules/gates.js';
import type { Entry } from '../sources/entry.js';
import type { Note } from '../sources/source.js';
import type { ExtensionJudge } from './judge.js';

const ANY_HOST: DomainPattern = { reach: 'any', host: '', port: null };

/** Undefined for any other entry, and where the lock's verdict on commands says all. */
export function webFetchNotes(entry: Entry, judge: ExtensionJudge, { managed }: Gates): Note[] | undefined {
  const { origin, value, meaning, mistyped } = entry;
  if (origin.key !== 'permissions.allow' || typeof value !== 'string' || mistyped) return undefined;
  const { tool, argument } = parsePermissionRule(value) ?? {};
  const named = meaning && 'pattern' in meaning ? meaning.pattern : undefined;
  // The tool takes a star anywhere in a host, as in `example.*`, which the sandbox does not.
  const wanted =
    named ?? (argument === null || /^domain:[^/]*\*/.test(argument ?? '') ? ANY_HOST : undefined);
  if (tool !== 'WebFetch' || !wanted || origin.scope === 'managed') return undefined;
  if (managed.values.get('allowManagedPermissionRulesOnly')?.value === true) return undefined;

  const open = [
    ...managed.entries.flatMap((each) =>
      each.meaning?.list === 'allowedDomains' ? [each.meaning.pattern] : [],
    ),
    ...(judge.policy?.extensions?.webFetch ?? []).flatMap((text) => parseDomainPattern(text) ?? []),
  ];
  const about = { file: origin.file, scope: origin.scope, key: origin.key, value: value.slice(0, 300) };
  if (open.some((pattern) => coversDomain({ ...pattern, port: null }, wanted))) return [];
  const { webFetchObstacle } = judge;
  if (!webFetchObstacle) {
    const message = `${origin.key} opens no host, because commands and WebFetch reach only the policy's.`;
    const remedy = 'Remove it, or ask for the host under extensions.webFetch in the policy.';
    return [{ ...about, effect: 'blocked', lock: 'domains', message, remedy }];
  }
  const message = `${origin.key} lets the WebFetch tool reach hosts outside the policy's list. ${webFetchObstacle.reason}`;
  const remedy = `Remove it. To prevent it: ${webFetchObstacle.fix}`;
  return [{ ...about, effect: 'widens', lock: 'domains', message, remedy }];
}
