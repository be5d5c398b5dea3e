// Which alerts a device's reports and its silence raise, as pure functions. Times are in milliseconds.
import { groupBy, LOCK_NAMES, storable, type DeviceState, type LockName } from '@lockstep/model';
import type { AlertType, DeviceAlert, Fault } from '@lockstep/protocol';
import type { Incident } from '@lockstep/trust';
import type { AlertState } from '../records/device.entity.js';

const HOUR_MS = 3_600_000;
/** For one device, of lapses and of tamperings each. */
export const MOST_IN_AN_HOUR = 10;
const MAX_CAUSE = 1000;

/** One report, as `deviceState` judges it at its own time. */
export interface JudgedReport {
  at: number;
  state: DeviceState;
  proofFailure: string | null;
  incidents: readonly Incident[];
}

export type Raised = { type: AlertType; at: number } & Pick<
  DeviceAlert,
  'verdict' | 'cause' | 'faults' | 'newFaults' | 'flapping' | 'code'
>;

export interface Step {
  state: AlertState | null;
  raised: Raised[];
}

const QUIET: AlertState = { faults: [], silent: false, hour: null };

export function afterReport(before: AlertState | null, report: JudgedReport): Step {
  const { at, state: device, proofFailure, incidents } = report;
  const { verdict, locks } = device;
  const { faults: open, silent, hour: counted } = before ?? QUIET;
  const isSameHour = counted !== null && Math.abs(at - counted.from) < HOUR_MS;
  const hour = isSameHour ? { ...counted } : { from: at, lapses: 0, tamperings: 0 };
  const raised = isSameHour ? [] : withheldTamperings(counted, at, verdict);

  for (const { kind, code, message } of incidents) {
    if (kind === 'tampering' && ++hour.tamperings <= MOST_IN_AN_HOUR)
      raised.push({ type: 'device.tampered', at, verdict, cause: short(message), code: storable(code) });
  }

  const failing = LOCK_NAMES.filter((name) => ['broken', 'unavailable'].includes(locks[name].state));
  const faults: Fault[] = proofFailure === null ? failing : [...failing, 'proof'];
  const newFaults = faults.filter((fault) => !open.includes(fault));
  // A flapping device counts as lapsed until its hour is over. A lock that has become `unknown` may still be broken.
  const stays = (fault: Fault): boolean =>
    faults.includes(fault) ||
    hour.lapses >= MOST_IN_AN_HOUR ||
    (fault !== 'proof' && locks[fault].state === 'unknown');
  const stillOpen = [...open.filter(stays), ...newFaults];

  // After a silence it is said again, or the receiver's last word on the device would be that it is silent.
  if (newFaults.length > 0 || (silent && stillOpen.length > 0)) {
    const told = faults.length > 0 ? faults : stillOpen;
    const named = LOCK_NAMES.filter((name) => told.includes(name));
    const cause = short([...lockCauses(device, named), proofFailure ?? []].flat().join(' '));
    const flapping = ++hour.lapses >= MOST_IN_AN_HOUR;
    raised.push({
      type: 'device.lapsed',
      at,
      verdict,
      cause,
      faults: told,
      newFaults,
      ...(flapping && { flapping }),
    });
  } else if (stillOpen.length === 0 && (open.length > 0 || silent)) {
    const mended = open.map((fault) =>
      fault === 'proof' ? 'No proof fails.' : `The ${fault} lock is ${locks[fault].state}.`,
    );
    const cause = [...(silent ? ['It reports again.'] : []), ...mended].join(' ');
    raised.push({ type: 'device.recovered', at, verdict, cause });
  }

  const isCounting = hour.lapses + hour.tamperings > 0;
  const state = { faults: stillOpen, silent: false, hour: isCounting ? hour : null };
  return { state: isCounting || stillOpen.length > 0 ? state : null, raised };
}

/** `cause` is the doubt that `deviceState` gives. */
export function afterSilence(before: AlertState | null, at: number, cause: string): Step {
  const { faults, hour } = before ?? QUIET;
  return {
    state: { faults, silent: true, hour: null },
    raised: [
      ...withheldTamperings(hour, at, 'unknown'),
      { type: 'device.silent', at, verdict: 'unknown', cause },
    ],
  };
}

/** One alert for all that an hour held back. */
function withheldTamperings(hour: AlertState['hour'], at: number, verdict: Raised['verdict']): Raised[] {
  const withheld = (hour?.tamperings ?? 0) - MOST_IN_AN_HOUR;
  if (withheld <= 0) return [];
  const cause = `Tampering was noticed ${withheld} more time(s) within an hour. The device's page lists the latest.`;
  return [{ type: 'device.tampered', at, verdict, cause, code: 'more-tampering' }];
}

/** One fault often breaks several locks, so each reason is given once. */
function lockCauses({ locks }: DeviceState, failing: LockName[]): string[] {
  const byReason = groupBy(failing, (name) => `${locks[name].state}: ${locks[name].reason}`);
  return [...byReason].map(([why, names]) =>
    names.length === 1 ? `The ${names[0]} lock is ${why}` : `The ${names.join(', ')} locks are ${why}`,
  );
}

function short(text: string): string {
  return storable(text.length > MAX_CAUSE ? `${text.slice(0, MAX_CAUSE - 1)}…` : text);
}
