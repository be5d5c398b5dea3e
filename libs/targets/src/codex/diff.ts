// Compares two policies by the rules that Codex gets from them.
import { quoted, type PolicyContent } from '@lockstep/model';
import { coversDomain, coversPath, formatDomainPattern, isOn, placeOf, SANDBOX } from '@lockstep/settings';
import type { Change } from '../target.js';
import { codexRules, uncoveredDomains } from './requirements.js';

/** What opens for Codex. It takes some rules otherwise, so this can happen while Claude Code only tightens. */
export function diffCodex(before: PolicyContent | null, after: PolicyContent): Change[] {
  if (!before || !isOn(before.settings, SANDBOX) || !isOn(after.settings, SANDBOX)) return [];
  const [old, next] = [codexRules(before.settings), codexRules(after.settings)];
  const denied = next.denyRead.map((text) => placeOf(text));
  const hosts = [
    ...uncoveredDomains(next.allowedDomains, old.allowedDomains),
    ...uncoveredDomains(old.deniedDomains, next.deniedDomains).filter((each) =>
      next.allowedDomains.some((allowed) => coversDomain(allowed, each) || coversDomain(each, allowed)),
    ),
  ];
  const paths = old.denyRead.filter((text) => !denied.some((kept) => coversPath(kept, placeOf(text))));
  const opening = (verb: string, entry: string): Change => {
    return { key: 'targets', direction: 'widens', entry, message: `Codex can now ${verb} ${quoted(entry)}.` };
  };
  return [
    ...hosts.map((pattern) => opening('reach', formatDomainPattern(pattern))),
    ...paths.map((path) => opening('read', path)),
  ];
}
