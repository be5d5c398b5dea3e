// Prints figures as a Markdown table, and fails the benchmark when one misses its target.
import { percentile, type Round } from './stage.js';

export function heading(title: string): void {
  console.log(`\n| ${title} | Result | At most |\n| --- | --- | --- |`);
}

/** A figure with no target is there to explain the others. */
export function row(measure: string, value: number, unit: string, target?: number): void {
  const missed = target !== undefined && !(value <= target);
  if (missed) process.exitCode = 1;
  const shown = `${Number(value.toPrecision(3))}${unit}`;
  console.log(
    `| ${measure} | ${missed ? `**${shown}, missed**` : shown} | ${target === undefined ? '' : target + unit} |`,
  );
}

export function median(rounds: Round[], figure: (round: Round) => number): number {
  return percentile(rounds.map(figure), 0.5);
}

export const leasedSeconds = (rounds: Round[]): number => median(rounds, ({ leasedMs }) => leasedMs / 1000);
export const storedSeconds = (rounds: Round[]): number => median(rounds, ({ storedMs }) => storedMs / 1000);

export interface Targets {
  leasedSeconds?: number;
  adminMs?: number;
}

export function printRounds(title: string, rounds: Round[], devices: number, targets: Targets = {}): void {
  heading(`${title}, ${devices.toLocaleString('en')} devices`);
  row('Publish until 99% have their lease', leasedSeconds(rounds), ' s', targets.leasedSeconds);
  row('Reports sent by then', 100 * median(rounds, ({ reportedEarly }) => reportedEarly), '%');
  row('Publish until every report is acknowledged', storedSeconds(rounds), ' s');
  const adminMs = rounds.flatMap((round) => round.adminMs);
  if (adminMs.length > 0) {
    row(`Admin calls meanwhile, median of ${adminMs.length}`, percentile(adminMs, 0.5), ' ms');
    row('Their 99th percentile', percentile(adminMs, 0.99), ' ms', targets.adminMs);
  }
  for (const part of ['servers', 'database', 'simulator'] as const) {
    const cpuMs = median(rounds, (round) => round.cpuMs[part]);
    if (cpuMs > 0) row(`Processor time for each device: the ${part}`, cpuMs / devices, ' ms');
  }
  for (const why of ['overloaded', 'timed out', 'cut off'] as const) {
    const count = rounds.reduce((sum, { retries }) => sum + retries[why], 0);
    if (count > 0) row(`Calls made again, in all rounds: ${why}`, count, '');
  }
}
