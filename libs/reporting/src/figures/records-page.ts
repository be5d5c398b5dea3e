// Devices' histories travel as the server stores them, and whoever writes the report counts their time.
import { ApiError, type RecordsPage } from '@lockstep/protocol';
import * as z from 'zod';
import type { Facts, Observed } from '../history/observation.js';
import { devicesPage, type DeviceRecords, type DevicesPage } from './devices-page.js';

const time = z.number();
const timesSchema = z.lazy(() =>
  z.compile(
    z.tuple([
      z.array(z.tuple([time, time, z.literal([0, 1]), time.optional()])),
      z.array(z.tuple([time, time.nullable()])),
      z.array(z.tuple([time, time])),
      time.nullable(),
    ]),
  ),
);

/** @param times The JSON of `[cover, behind, gaps, leaseEndsMs]`. */
export function observedOf(facts: Facts | undefined, times: string): Observed {
  try {
    const [cover, behind, gaps, leaseEndsMs] = timesSchema.parse(JSON.parse(times));
    if (!facts) throw new Error('An observation has no facts.');
    return { facts, cover, behind, gaps, leaseEndsMs };
  } catch (cause) {
    throw new ApiError('bad-reply', "A device's history is not as a Lockstep server stores it.", { cause });
  }
}

export function figuresOf(page: RecordsPage): DevicesPage & Pick<RecordsPage, 'next' | 'afterNext'> {
  return { ...devicesPage(recordsOf(page), page.window), next: page.next, afterNext: page.afterNext };
}

/** One at a time, so that the garbage collector never has to move a page of histories. */
function* recordsOf({ items, facts }: RecordsPage): Generator<DeviceRecords> {
  for (const { device, observations: stored, excepted, proofs } of items) {
    const observations = stored.map(([index, times]) => observedOf(facts[index], times));
    yield { device, observations, excepted, proofs };
  }
}
