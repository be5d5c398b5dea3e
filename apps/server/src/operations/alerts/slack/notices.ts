// What a channel is told and when, as pure functions. People read it, so alerts are first folded into notices: one for
// each device or request under each topic. A topic's untold notices then become one message. Times are in milliseconds.
import type { AlertType, DeviceAlert, Fault } from '@lockstep/protocol';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
export const DAY_MS = 24 * HOUR;
/** A recovery is told only once it has lasted this long, so a flapping device stays one lapse. */
const SETTLE_MS = 15 * MINUTE;

export type Topic = `lapsed:${Fault}` | 'tampered' | 'silent' | 'recovered' | 'exception' | 'approval';

/** A notice's entry in a message. `name` and `text` are users' text. */
export interface Line {
  name: string;
  text: string;
  /** In the console. */
  path: string;
}

export interface Notice {
  /** The id of a device or a request. */
  subject: string;
  topic: Topic;
  /** It is not told before this. */
  dueAt: Date;
  /** A told notice is kept while it stops the same news from being told again. */
  toldAt: Date | null;
  line: Line;
}

export function isLapse(topic: Topic): topic is `lapsed:${Fault}` {
  return topic.startsWith('lapsed:');
}

export function deviceName({ hostname, owner }: { hostname: string | null; owner: string | null }): string {
  return `${hostname ?? 'a device'}${owner ? ` (${owner})` : ''}`;
}

/** One device's notices after its next alert. `silenceMs` is how much longer a silence must last to be told. */
export function afterAlert(
  notices: readonly Notice[],
  { type, data }: { type: AlertType; data: DeviceAlert },
  now: number,
  silenceMs: number,
): Notice[] {
  const line = { name: deviceName(data), text: data.cause, path: `/devices/${data.device}` };
  const without = (...topics: Topic[]): Notice[] => notices.filter(({ topic }) => !topics.includes(topic));
  const adding = (kept: Notice[], topic: Topic, waitMs = 0): Notice[] =>
    kept.some((notice) => notice.topic === topic)
      ? kept
      : [...kept, { subject: data.device, topic, dueAt: new Date(now + waitMs), toldAt: null, line }];

  switch (type) {
    case 'device.tampered':
      return adding([...notices], 'tampered');
    case 'device.silent':
      return adding(without('silent'), 'silent', silenceMs);
    case 'device.lapsed': {
      // With no new fault, the device has only woken up.
      const [fault] = data.newFaults ?? [];
      const kept = without('silent', 'recovered');
      return fault ? adding(kept, `lapsed:${fault}`) : kept;
    }
    case 'device.recovered': {
      const isNews = notices.some(({ topic, toldAt }) => isLapse(topic) || (topic === 'silent' && toldAt));
      return isNews ? adding(without('silent', 'recovered'), 'recovered', SETTLE_MS) : without('silent');
    }
  }
}

/** A topic's untold notices that are due. */
export interface Gathering {
  topic: Topic;
  count: number;
  firstAt: Date;
  lastAt: Date;
  /** When the topic last had a message. */
  toldAt: Date | null;
}

/** A message waits until no notice has joined it for `quiet`, but no longer than `most`. */
type Wait = [quiet: number, most: number];

/** `again` applies to notices that come within `recent` of the topic's last message, which are likely the same news. */
const PACES: Record<'fault' | 'silence' | 'request', { first: Wait; recent: number; again: Wait }> = {
  fault: { first: [MINUTE, 15 * MINUTE], recent: HOUR, again: [15 * MINUTE, HOUR] },
  // Devices that stopped together made their last reports over an hour, and some laptop is always on leave.
  silence: { first: [HOUR, 2 * HOUR], recent: DAY_MS, again: [DAY_MS, DAY_MS] },
  // Someone is waiting.
  request: { first: [5000, 30_000], recent: 5 * MINUTE, again: [MINUTE, 5 * MINUTE] },
};

export function sendAt({ topic, firstAt, lastAt, toldAt }: Gathering): number {
  const isRequest = topic === 'exception' || topic === 'approval';
  const { first, recent, again } = PACES[isRequest ? 'request' : topic === 'silent' ? 'silence' : 'fault'];
  const [quiet, most] = toldAt && Number(firstAt) - Number(toldAt) < recent ? again : first;
  return Math.min(Number(lastAt) + quiet, Number(firstAt) + most);
}
