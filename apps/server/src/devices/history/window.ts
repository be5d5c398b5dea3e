import type { Period } from '@lockstep/protocol';
import { invalidField } from '../../platform/index.js';
import { LEEWAY_MS } from './observation.js';

/** A period in milliseconds. One moment is the millisecond that starts with it. */
export interface Window {
  from: number;
  to: number;
  moment: boolean;
}

export function iso(time: number): string {
  return new Date(time).toISOString();
}

/** Ends no later than `now`, since a report's two hours run ahead of what has happened. */
export function windowOf(asked: Partial<Period>, now: number): Window {
  const askedTo = asked.to === undefined ? now : Date.parse(asked.to);
  const askedFrom = asked.from === undefined ? askedTo : Date.parse(asked.from);
  if (askedFrom > now + LEEWAY_MS)
    throw invalidField('query.from', `it lies in the future; it is now ${iso(now)}`);
  if (askedFrom < 0) throw invalidField('query.from', 'it lies before 1970');
  if (askedFrom > askedTo) throw invalidField('query.from', 'the period ends before it starts');
  const [from, to] = [Math.min(askedFrom, now), Math.min(askedTo, now)];
  return { from, to: Math.max(to, from + 1), moment: from === to };
}

export function periodOf({ from, to, moment }: Window): Period {
  return { from: iso(from), to: iso(moment ? from : to) };
}
