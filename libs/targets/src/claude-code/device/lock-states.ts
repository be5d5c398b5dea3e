// Gives each lock its state and reason, for one user.
import { mapLocks, type Lock, type LockName, type Locks, type LockState } from '@lockstep/model';
import { CONFINING, LOCK_SWITCHES } from '@lockstep/settings';
import type { Gap } from '../../target.js';
import { LAUNCHER_ROUTE, type OpenRoute } from '../extensions/routes.js';
import { availabilityOn, isModelled, runningClients, whyNotModelled } from '../host.js';
import { exemptBy } from '../rules/effective-sandbox.js';
import { describeSource, isUsers } from '../sources/source.js';
import type { UserContext } from './local-overrides.js';
import type { Breach } from './managed-overrides.js';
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
  const helper = managed.values.get('policyHelper');
  const unread = managed.consulted.find(({ state }) => state === 'unscanned');
  const opaque =
    (managed.malformed && describeSource(managed.malformed)) ??
    (helper &&
      `The policyHelper in ${helper.origin.file} replaces the managed files, so they say nothing.`) ??
    (unread && describeSource(unread));

  if (!intent.asks[lock]) {
    if (device.policy) return not('off', `The policy does not set ${LOCK_SWITCHES[lock]}.`);
    const hidden = managed.consulted.find((source) => source.state === 'unreadable' && !source.settings);
    const doubt = opaque ?? (hidden && describeSource(hidden));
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

  const sandbox = availabilityOn(platform, device.sandbox);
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
  { device, user, gates: { managed }, gaps }: Evidence,
): string | undefined {
  const editable = managed.inForce.find(({ kind }) => isUsers(kind));
  if (editable) return `${editable.file} is in force, and its user can edit it.`;
  const proxy = managed.entries.find(({ origin }) => origin.key.endsWith('ProxyPort'))?.origin;
  if (lock === 'domains' && proxy) return `${proxy.key} in ${proxy.file} leaves hosts to another proxy.`;
  const clients = device.clients.filter((client) => (client.user ?? user.name) === user.name);
  const old = runningClients(managed, clients).find((client) => !isModelled(client));
  if (old) return whyNotModelled(old);
  if (device.sandbox.state === 'unknown' && lock !== 'failIfUnavailable') {
    return `The sandbox may not start: ${device.sandbox.reason}.`;
  }
  const gap = gaps.find(({ locks }) => locks?.includes(lock) ?? true);
  return gap && `Lockstep did not read ${gap.file}, because ${gap.reason}.`;
}
