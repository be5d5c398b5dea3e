// When a device had the labels that a report or a bundle asks for.
import type { Labels } from '@lockstep/model';
import { labelsOfPairs } from '@lockstep/protocol';
import type { Span } from '../history/window.js';

/** A time in which a device's labels stayed the same. */
export interface LabelledSpan extends Span {
  labels: Labels;
}

export interface Service {
  enrolledMs: number;
  revokedMs: number | null;
  retiredMs: number | null;
}

/** `past` is oldest first, and each ended at its `until`. A clock that was ahead dated a change no later than the next. */
export function labelHistory(
  past: readonly { labels: Labels; until: number }[],
  now: Labels,
): LabelledSpan[] {
  const history: LabelledSpan[] = [{ from: -Infinity, to: Infinity, labels: now }];
  for (const { labels, until } of past.toReversed()) {
    const next = history[0] as LabelledSpan;
    next.from = Math.min(until, next.to);
    history.unshift({ from: -Infinity, to: next.from, labels });
  }
  return history;
}

/** The parts of `history` within `period` that have every `KEY=VALUE` of `wanted`, while the device was in service. */
export function selectedSpans(
  history: readonly LabelledSpan[],
  { enrolledMs, retiredMs }: Service,
  period: Span,
  wanted: readonly string[],
): LabelledSpan[] {
  const pairs = wanted.flatMap((pair) => Object.entries(labelsOfPairs([pair])));
  return history
    .map(({ from, to, labels }) => ({
      from: Math.max(from, period.from),
      to: Math.min(to, period.to),
      labels,
    }))
    .filter(({ from, to, labels }) => {
      const served = from < to && enrolledMs < to && from < (retiredMs ?? Infinity);
      return served && pairs.every(([key, value]) => labels[key] === value);
    });
}
