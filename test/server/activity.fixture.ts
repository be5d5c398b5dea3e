// Signs and sends batches of activity, as an agent does.
import type { ActivityCount, SessionCount } from '@lockstep/model';
import { activityRoutes } from '@lockstep/protocol';
import { signActivity, type ActivityBatch } from '@lockstep/trust';
import type { TestDevice } from './device.fixture.js';

export const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();

/** For `more`: it happened at this one time. */
export const at = (time: string) => ({ firstAt: time, lastAt: time });

/** The account `dev` was refused `target` once, just now. */
export const blocked = (target: string, more: Partial<ActivityCount> = {}): ActivityCount => ({
  user: 'dev',
  kind: 'connect',
  target,
  outcome: 'blocked',
  count: 1,
  ...at(daysAgo(0)),
  ...more,
});

export const wouldBlock = (target: string, more: Partial<ActivityCount> = {}) =>
  blocked(target, { outcome: 'would-block', ...more });

export const began = (name: string, revision: number, more: Partial<SessionCount> = {}): SessionCount => ({
  user: 'dev',
  client: 'claude-code',
  version: '2.1.358',
  policy: { name, revision },
  count: 1,
  ...at(daysAgo(0)),
  ...more,
});

let counter = 0;

export function signBatch(device: TestDevice, batch: Partial<ActivityBatch>) {
  const empty = { counts: [], sessions: [], omitted: [] };
  return signActivity(
    { device: device.id, counter: ++counter, at: daysAgo(0), ...empty, ...batch },
    device.key,
  );
}

export async function sendBatch(device: TestDevice, batch: string) {
  return (await device.client.call(activityRoutes.send, { body: { batch } })).outcome;
}

/** Fails unless the server stores it. */
export async function sendActivity(
  device: TestDevice,
  counts: ActivityCount[],
  more: Partial<ActivityBatch> = {},
) {
  const outcome = await sendBatch(device, await signBatch(device, { counts, ...more }));
  if (outcome !== 'stored') throw new Error(`The batch was ${outcome}.`);
}
