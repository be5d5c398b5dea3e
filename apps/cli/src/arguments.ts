// Readers for option values. Commander reports what they throw as wrong usage.
import type { Labels } from '@lockstep/model';
import { CommandError } from '@lockstep/terminal';
import { InvalidArgumentError } from 'commander';

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

export function durationSeconds(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,9})([smhd])$/.exec(text) ?? [];
  const seconds = Number(amount) * (UNIT_SECONDS[unit] ?? 0);
  if (seconds > 0) return seconds;
  throw new InvalidArgumentError('Give a time such as 90s, 30m, 12h or 7d.');
}

export function addLabel(text: string, labels: Labels = {}): Labels {
  const [, key, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError('Write a label as KEY=VALUE.');
  if (Object.hasOwn(labels, key) && labels[key] !== value) {
    throw new InvalidArgumentError(`The label ${key} is given two values.`);
  }
  return { ...labels, [key]: value };
}

export function addText(text: string, texts: string[] = []): string[] {
  return [...texts, text];
}

/** The one item whose id starts with `start`. */
export function withIdFrom<T extends { id: string }>(start: string, items: readonly T[], noun: string): T {
  const [match, ...others] = items.filter(({ id }) => start !== '' && id.startsWith(start));
  if (!match) throw new CommandError('not-found', `No ${noun} has the id "${start}".`);
  if (others.length > 0)
    throw new CommandError('ambiguous', `Several ids start with "${start}". Give more of it.`);
  return match;
}
