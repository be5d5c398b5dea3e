// Decides which entries have no effect, and why: a higher setting blocks them, or the client ignores them there.
import type { LockName } from '@lockstep/model';
import { fixedPart } from '@lockstep/settings';
import { isListed, loosens, type Entry } from '../sources/entry.js';
import type { Origin } from '../sources/source.js';
import { readAccess } from './access.js';
import { originIf, type Gates } from './gates.js';
import { including, isUsable, pathRuleOf, projectRule, type Matcher, type PathRule } from './path-rules.js';

/** Why an entry is not in force. */
export interface Drop {
  /** `blocked`: a higher setting neutralises it. `ignored`: it would do nothing there in any case. */
  effect: 'blocked' | 'ignored';
  /** Completes "It has no effect because ...". */
  reason: string;
  /** The setting that neutralises it. */
  by?: Origin;
}

const ignored = (reason: string): Drop => ({ effect: 'ignored', reason });
const blocked = (by: Origin | undefined, reason: string): Drop | undefined =>
  by && { effect: 'blocked', reason: `${reason} (${by.key} in ${by.file})`, by };

/** Judges entries, of any scope, for a session in `project`: undefined for one that passes every gate. */
export function dropFinder(gates: Gates, project: string): (entry: Entry) => Drop | undefined {
  const managedPaths = including(gates.managedPaths(project), projectRule(project));
  const ownDenies = gates.ownDenies(project);
  return (entry) => {
    const rule = pathRuleOf(entry, gates, project);
    const unusable = withoutEffect(entry, rule, gates);
    if (unusable) return unusable;
    const closed = gates.runtime === 'srt' && rule ? closedToSrt(rule, gates, managedPaths) : undefined;
    if (closed || entry.origin.scope === 'managed') return closed;
    const inProject = entry.origin.scope === 'project' || entry.origin.scope === 'local';
    return (
      underManaged(entry, gates) ??
      (inProject && loosens(entry) ? inRepository(entry, rule, gates, ownDenies) : undefined)
    );
  };
}

function withoutEffect(
  entry: Entry,
  rule: PathRule | undefined,
  { platform, runtime }: Gates,
): Drop | undefined {
  const { setting, route, meaning, origin, fault } = entry;
  const scopes = (setting ?? route)?.scopes;
  // A project may switch these off, though not on.
  const tightens = origin.key === 'sandbox.allowNestedUserNamespaces' && entry.value === false;
  if (scopes && !scopes.includes(origin.scope) && !tightens) {
    return ignored(
      scopes.length === 1
        ? 'it counts only in managed settings'
        : `it does not count in ${origin.scope} settings`,
    );
  }
  if (fault) return ignored(fault);
  if (setting?.platforms?.includes(platform) === false) return ignored(`it does nothing on ${platform}`);
  if (rule && !isUsable(rule, platform)) return ignored(`a wildcard there matches nothing on ${platform}`);
  if (meaning && 'partial' in meaning && meaning.partial) {
    if (platform !== 'macos') return ignored(`a rule on some requests does nothing on ${platform}`);
    if (runtime === 'srt' && loosens(entry)) return ignored('lockstep-agent run allows whole hosts only');
  }
  return undefined;
}

/** srt has one kind of write grant, and it reopens reading. So a grant that must not do that is withheld. */
function closedToSrt(rule: PathRule, gates: Gates, managedPaths: Matcher): Drop | undefined {
  if (!rule.list.startsWith('allow')) return undefined;
  const locked = rule.origin.scope === 'managed' ? undefined : gates.readLock;
  if (rule.glob) return blocked(locked, 'a wildcard could reopen a denied path');
  const { open, deny } = readAccess(managedPaths(rule.path));
  if (open || !deny) return undefined;
  const resists = deny.hold !== 'plain' && (deny.hold !== 'firm' || rule.list === 'allowWrite');
  return locked || resists ? blocked(deny.origin, 'it would reopen a denied path') : undefined;
}

function underManaged(entry: Entry, gates: Gates): Drop | undefined {
  const { setting, meaning, origin } = entry;
  const { values } = gates.managed;
  const managedOnly =
    meaning?.list === 'allowedDomains'
      ? gates.domainLock
      : originIf(values.get(setting?.lockedBy ?? ''), true);
  if (managedOnly) return blocked(managedOnly, 'only managed settings may set it');
  if (!isListed(entry) && values.has(origin.key)) {
    return blocked(values.get(origin.key)?.origin, 'managed settings decide it');
  }
  if (!loosens(entry)) return undefined;
  if (gates.runtime === 'srt' && !meaning && !setting?.usersMayLoosenInRun) {
    return { effect: 'blocked', reason: 'lockstep-agent run takes it from the policy alone' };
  }
  switch (origin.key) {
    case 'sandbox.filesystem.disabled':
      return blocked(gates.filesystemPin, 'managed settings have filesystem rules');
    case 'sandbox.credentials.preset':
      return blocked(gates.readLock, 'only managed settings may reopen paths');
    case 'permissions.defaultMode':
      return blocked(
        gates.own.get('permissions.disableBypassPermissionsMode')?.origin,
        'bypass mode is forbidden',
      );
    case 'sandbox.limits': {
      const source = gates.managed.inForce[0];
      return source && { effect: 'blocked', reason: `there are managed settings (${source.file})` };
    }
    default:
      return undefined;
  }
}

/** A project's two files may have come with a clone, so the client lets them loosen less. */
function inRepository(
  entry: Entry,
  rule: PathRule | undefined,
  gates: Gates,
  ownDenies: Matcher,
): Drop | undefined {
  const { key } = entry.origin;
  const reason = "a project's files may not loosen the sandbox";
  const strict = originIf(gates.own.get('sandbox.network.strictAllowlist'), true);
  if (entry.route || key === 'sandbox.autoAllowBashIfSandboxed' || key === 'permissions.defaultMode')
    return undefined;
  if (key === 'sandbox.allowUnsandboxedCommands') return blocked(originIf(gates.own.get(key), false), reason);
  if (key === 'sandbox.enabled' || key === 'sandbox.failIfUnavailable') {
    return gates.own.get(key)?.value === true ? blocked(gates.projectLock, reason) : undefined;
  }
  if (key.endsWith('ProxyPort')) return blocked(gates.projectLock ?? gates.hostDeny ?? strict, reason);
  if (entry.meaning?.list === 'allowedDomains') return blocked(gates.projectLock ?? strict, reason);
  if (!rule) return blocked(gates.projectLock, reason);

  const reads = rule.list === 'allowRead';
  if (!reads && gates.projectLock) return blocked(gates.projectLock, reason);
  const guard = gates.readDeny ?? gates.projectLock;
  if (rule.glob && guard) return blocked(guard, "a project's files may not open paths by wildcard");
  const deny = ownDenies(fixedPart(rule)).find(({ rule: { origin } }) => origin.scope !== 'user' || guard);
  return blocked(deny?.rule.origin, "a project's files may not reopen a denied path");
}

/** The lock that an entry bears on. */
export function lockOf({ meaning, setting, route, origin }: Entry): LockName | null {
  if (meaning) return meaning.list.endsWith('Domains') ? 'domains' : 'readPaths';
  if (route?.fromProject && origin.scope !== 'project' && origin.scope !== 'local') return null;
  return origin.key === 'permissions.defaultMode' ? 'sandbox' : ((setting ?? route)?.lock ?? null);
}
