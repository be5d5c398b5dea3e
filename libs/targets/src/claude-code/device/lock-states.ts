// Gives each lock its state and reason, for one user.
import { mapLocks, type Lock, type LockName, type Locks, type LockState } from '@lockstep/model';
import { CONFINING, LOCK_SWITCHES } from '@lockstep/settings';
import type { Gap } from '../../target.js';
import { LAUNCHER_ROUTE, type OpenRoute } from '../extensions/routes.js';
import { availabilityOn, isModelled, runningClients, whyNotModelled, whyUntried } from '../host.js';
import { LEARNING_LOCK } from '../learning.js';
import { exemptBy } from '../rules/effective-sandbox.js';
import type { Managed } from '../sources/managed.js';
import { describeSource, isUsers, MAKE_READABLE } from '../sources/source.js';
import { sourceRemedy } from './findings.js';
import type { UserContext } from './user-context.js';
import { howToMerge, type Breach } from './managed-overrides.js';
import { availabilityFor } from './search-path.js';
import type { DeviceSnapshot } from './snapshot.js';

export interface Evidence extends UserContext {
  device: DeviceSnapshot;
  /** By the managed sources themselves. */
  managedBreaches: readonly Breach[];
  /** By single entries. */
  breaches: readonly Breach[];
  gaps: readonly Gap[];
  routes: readonly OpenRoute[];
}

const not = (state: Exclude<LockState, 'held'>, reason: string): Lock => ({ state, basis: null, reason });

/** One user's locks. In `lockState` the first clause that applies decides. */
export function lockStates(evidence: Evidence): Locks {
  return mapLocks((lock) => lockState(lock, evidence));
}

function lockState(lock: LockName, evidence: Evidence): Lock {
  const { device, intent, gates } = evidence;
  const { managed, platform } = gates;
  const opaque = whyOpaque(managed);

  if (lock === 'domains' && device.policy?.learn) return LEARNING_LOCK;
  if (!intent.asks[lock]) {
    const fix = lock === 'sandbox' ? ' Set it to true there: no device is compliant without it.' : '';
    if (device.policy) return not('off', `The policy does not set ${LOCK_SWITCHES[lock]}.${fix}`);
    const hidden = managed.consulted.find((source) => source.state === 'unreadable' && !source.settings);
    const doubt = opaque ?? (hidden && `${describeSource(hidden)} ${sourceRemedy(hidden)}`);
    return doubt ? not('unknown', doubt) : not('off', `No managed setting turns on ${LOCK_SWITCHES[lock]}.`);
  }
  const [writable] = device.writable;
  const exposed = writable && not('broken', `${writable.file} can be changed by ${writable.by}.`);
  if (opaque) return exposed ?? not('unknown', opaque);

  const on = managed.values.get(LOCK_SWITCHES.sandbox)?.value === true;
  if (intent.exempt && (!on || exemptBy(managed, platform).length > 0)) {
    return not('exempt', `${platform} is not in sandbox.enabledPlatforms, so nothing is sandboxed.`);
  }
  const broken = whyBroken(lock, evidence);
  if (broken) return not('broken', broken);
  if (exposed) return exposed;

  const sandbox = availabilityFor(gates, availabilityOn(platform, device.sandbox));
  if (lock !== 'failIfUnavailable' && (sandbox.state === 'missing' || sandbox.state === 'failing')) {
    return not('unavailable', `The sandbox cannot start: ${sandbox.reason}. ${sandbox.fix}`);
  }
  const doubt = whyUnknown(lock, evidence);
  if (doubt) return not('unknown', doubt);

  const open = evidence.routes.filter(({ locks }) => locks.includes(lock));
  if (open.length === 0)
    return { state: 'held', basis: 'enforced', reason: 'Every known route is confined or closed.' };
  const names = open.filter(({ key }) => key !== LAUNCHER_ROUTE).map(({ key }) => key);
  const unconfined = open.find(({ key }) => key === LAUNCHER_ROUTE)?.remedy;
  const reason = [`No scanned file uses the routes left open: ${names.join(', ')}.`, unconfined ?? []];
  return { state: 'held', basis: 'observed', reason: reason.flat().join(' ') };
}

/** Why nothing can be said of what the managed sources come to. */
function whyOpaque({ malformed, values, consulted }: Managed): string | undefined {
  if (malformed) return `${describeSource(malformed)} ${sourceRemedy(malformed)}`;
  const helper = values.get('policyHelper')?.origin.file;
  if (helper)
    return `The policyHelper in ${helper} replaces the managed files, so they say nothing. Remove it, and put what it prints in the policy.`;
  const unread = consulted.find(({ state }) => state === 'unscanned');
  return unread && `${describeSource(unread)} ${sourceRemedy(unread)}`;
}

/**
 * What its user can edit may not be all that holds a lock. Merged with an administrator's source, the cache of
 * server-managed settings cannot loosen that source's switches, and whatever it adds is judged.
 */
function whyEditable({ inForce, shadowed }: Managed): string | undefined {
  const [top] = inForce;
  if (!top || inForce.some(({ kind }) => !isUsers(kind))) return undefined;
  const fix = shadowed.some(({ kind }) => !isUsers(kind))
    ? howToMerge(top)
    : 'Enrol the device, or deliver the same settings in a managed file or an OS policy.';
  return `Only ${top.file} is in force, and its user can edit it. ${fix}`;
}

function whyBroken(
  lock: LockName,
  { intent, gates, managedBreaches, breaches }: Evidence,
): string | undefined {
  const all = [...managedBreaches, ...breaches];
  const own = all.find((breach) => breach.lock === lock);
  if (own) return own.reason;
  if (!intent.asks.sandbox) return `It does nothing without a managed ${LOCK_SWITCHES.sandbox}: true.`;
  const disabled = gates.managed.values.get('sandbox.filesystem.disabled');
  if (lock === 'readPaths' && disabled?.value === true)
    return `${disabled.origin.file} switches the filesystem rules off.`;
  // With the sandbox off nothing holds. A way out of a sandbox that is on spares `failIfUnavailable`.
  const off =
    gates.managed.values.get(LOCK_SWITCHES.sandbox)?.value !== true ||
    exemptBy(gates.managed, gates.platform).length > 0;
  return off || CONFINING.includes(lock)
    ? all.find((breach) => breach.lock === 'sandbox')?.reason
    : undefined;
}

function whyUnknown(
  lock: LockName,
  { device, clients, gates: { managed }, gaps }: Evidence,
): string | undefined {
  const editable = whyEditable(managed);
  if (editable) return editable;
  const proxy = managed.entries.find(({ origin }) => origin.key.endsWith('ProxyPort'))?.origin;
  if (lock === 'domains' && proxy)
    return `${proxy.key} in ${proxy.file} leaves hosts to another proxy. Remove it. To pass traffic on to that proxy after the host list is applied, set env.HTTPS_PROXY and env.HTTP_PROXY.`;
  const old = runningClients(managed, clients).find((client) => !isModelled(client));
  if (old) return whyNotModelled(old);
  if (device.sandbox.state === 'unknown' && lock !== 'failIfUnavailable') {
    return whyUntried(device.sandbox);
  }
  const gap = gaps.find(({ locks }) => locks?.includes(lock) ?? true);
  return gap && `Lockstep did not read ${gap.file}, because ${gap.reason}. ${gap.fix ?? MAKE_READABLE}`;
}
