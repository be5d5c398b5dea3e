// What a revision would make of one recorded request, as a pure function of the two policies.
import type { Opening, Platform } from '@lockstep/model';
import type { HostRequest, HostRules, HostVerdict } from '@lockstep/policy';
import type { Fate } from '@lockstep/protocol';
import {
  loopbackEntries,
  matchesEndpoint,
  objectionTo,
  parseDomainPattern,
  type DomainPattern,
} from '@lockstep/settings';
import { learningOfCommands } from '@lockstep/targets';

/** The hosts that a device's live exceptions would open under a policy. */
export function exceptedHosts({ content }: HostRules, exceptions: readonly Opening[]): DomainPattern[] {
  return exceptions
    .filter((each) => (each.kind === 'domain' || each.kind === 'port') && objectionTo(content, each) === null)
    .flatMap(({ kind, value }) => (kind === 'port' ? loopbackEntries(Number(value)) : value))
    .flatMap((text) => parseDomainPattern(text) ?? []);
}

export interface Change {
  platform: Platform;
  /** Null where the device is assigned nothing, and keeps whatever it has installed. */
  before: HostRules | null;
  after: HostRules;
  /** What its live exceptions open, today and under `after`. */
  excepted: { before: DomainPattern[]; after: DomainPattern[] };
}

/** Null where the host is allowed either way. */
export function fateOf(
  request: HostRequest,
  wasBlocked: boolean,
  { platform, before, after, excepted }: Change,
): Fate | null {
  // Where the client's commands cannot learn, one that was let through all the same ran under `run`, which can.
  const isRefusedCommand = wasBlocked && request.kind === 'connect' && request.extension === undefined;
  const verdictOf = (rules: HostRules): HostVerdict => {
    const verdict = rules.verdict(request);
    const learning = learningOfCommands(platform, rules.content.extensions?.confine === true);
    return verdict === 'learned' && isRefusedCommand && learning === 'no-proxy' ? 'unlisted' : verdict;
  };
  const today = before ? verdictOf(before) : wasBlocked ? 'unlisted' : 'learned';
  const then = verdictOf(after);
  const isExcepted = (patterns: DomainPattern[]): boolean =>
    patterns.some((each) => matchesEndpoint(each, request));
  if (then === 'listed' || then === 'unbound')
    return today === 'listed' || today === 'unbound' ? null : 'allowed';
  if (then === 'learned') return 'learning';
  if (then === 'unlisted' && isExcepted(excepted.after)) return 'excepted';
  const isBlockedToday = today === 'denied' || (today === 'unlisted' && !isExcepted(excepted.before));
  return isBlockedToday ? 'stillBlocked' : 'blocked';
}
