import { join } from 'node:path';
import { OPTIONAL_TARGETS, type OptionalTargetName } from '@lockstep/model';
import { LAYOUT } from '../host/layout.js';

/** The agent's own files, as inside paths. */
export const STATE = {
  /** The device's key and credential, and its server. */
  identity: join(LAYOUT.privateFolder, 'identity.json'),
  /** A key that is stored before the server hears of it. */
  enrolling: join(LAYOUT.privateFolder, 'enrolling.json'),
  /** The server and pinned root of an enrolment that travels by file. */
  requested: join(LAYOUT.privateFolder, 'requested.json'),
  /** The signed bytes as received. The public copy is restored from this one. */
  privateTrust: join(LAYOUT.privateFolder, 'trust.json'),
  ledger: join(LAYOUT.privateFolder, 'ledger.json'),
  reports: join(LAYOUT.privateFolder, 'reports'),
  /** Each account's activity by day, and what of it the server does not have yet. */
  activity: join(LAYOUT.privateFolder, 'activity'),
  activityQueue: join(LAYOUT.privateFolder, 'activity', 'queue.json'),
  /** The notes that root has moved out of the spool, until they are counted. */
  activityTaken: join(LAYOUT.privateFolder, 'activity', 'taken'),
  reserve: join(LAYOUT.privateFolder, 'reserve'),
  lock: join(LAYOUT.privateFolder, 'state.lock'),
  daemonLock: join(LAYOUT.privateFolder, 'daemon.lock'),

  /** The device's id, server and pinned root. */
  device: join(LAYOUT.publicFolder, 'device.json'),
  publicTrust: join(LAYOUT.publicFolder, 'trust.json'),
  /** The earliest that the time can be, and which exceptions have ended. */
  exceptions: join(LAYOUT.publicFolder, 'exceptions.json'),
  /** What is installed as the launcher, and whether it passed its trial. */
  launcher: join(LAYOUT.publicFolder, 'launcher.json'),
  /** Why the daemon has not enrolled yet. */
  enrollmentAttempt: join(LAYOUT.publicFolder, 'enrollment.json'),
  summary: join(LAYOUT.publicFolder, 'summary.json'),
  /** The locks as root last scanned them. */
  result: join(LAYOUT.publicFolder, 'result.json'),
  /** Locked for as long as a daemon runs. */
  presence: join(LAYOUT.publicFolder, 'running.lock'),
} as const;

export function fileText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** Stored files have one field for each optional target, called by the target's name and a suffix. */
export function fieldPerTarget<Suffix extends string, Value>(
  suffix: Suffix,
  valueOf: (name: OptionalTargetName) => Value,
): Record<`${OptionalTargetName}${Suffix}`, Value> {
  const fields = OPTIONAL_TARGETS.map((name) => [name + suffix, valueOf(name)]);
  return Object.fromEntries(fields) as Record<`${OptionalTargetName}${Suffix}`, Value>;
}
