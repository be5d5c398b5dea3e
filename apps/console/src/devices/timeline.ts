// One story of a device, from its locks' changes, its incidents and what people did to it.
import type { AuditEvent, DeviceDetail, LockChange } from '@lockstep/protocol';
import { LOCK_NAMES } from '@lockstep/model';

export interface Moment {
  at: string;
  title: string;
  /** The state whose icon and colour it takes. Left out for what a person did. */
  look?: string;
  text?: string;
  changes?: LockChange[];
}

/** The changes of one report. */
type Together = [LockChange, ...LockChange[]];

const INCIDENTS = {
  tampering: 'Tampering was noticed',
  refusal: "It refused the server's offer",
  fault: 'The agent met a fault',
};

const DEEDS: Record<string, string> = {
  'device.labelled': 'changed its labels',
  'device.described': 'changed its owner or serial number',
  'device.proof-requested': 'asked for a proof',
  'device.revoked': 'revoked it',
  'device.retired': 'retired it',
};

const WORST_FIRST = ['broken', 'unavailable', 'unknown', 'exempt', 'held'];

/** Whether `changes` go back to the first report, which gives every lock a state. */
export function reachesStart(changes: readonly LockChange[]): boolean {
  return changes.length === 0 || changes.filter(({ before }) => !before).length === LOCK_NAMES.length;
}

/** Newest first. */
export function timelineOf(
  device: DeviceDetail,
  changes: readonly LockChange[],
  events: readonly AuditEvent[],
): Moment[] {
  const together = new Map<string, Together>();
  for (const change of changes) {
    const key = `${change.at} ${change.cause} ${change.before === null}`;
    together.set(key, [change, ...(together.get(key) ?? [])]);
  }
  return [
    ...[...together.values()].map(momentOf),
    ...device.incidents.map(({ at, kind, message }) => ({
      at,
      title: INCIDENTS[kind],
      look: 'unavailable',
      text: message,
    })),
    ...events.flatMap(({ at, actor, action }) =>
      DEEDS[action] ? [{ at, title: `${actor} ${DEEDS[action]}` }] : [],
    ),
    { at: device.enrolledAt, title: 'Enrolled' },
  ].toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at));
}

function momentOf(changes: Together): Moment {
  const [{ at, cause, before }] = changes;
  const look = WORST_FIRST.find((state) => changes.some((change) => change.state === state)) ?? 'off';
  if (cause !== 'report') {
    const title = cause === 'silence' ? 'It fell silent' : 'Its reports ended';
    return { at, look, title, text: 'Its locks are unknown from here.' };
  }
  const title = before
    ? `${changes.length > 1 ? `${changes.length} locks` : 'A lock'} changed`
    : 'First report';
  return {
    at,
    look,
    title,
    changes: LOCK_NAMES.flatMap((name) => changes.filter(({ lock }) => lock === name)),
  };
}
