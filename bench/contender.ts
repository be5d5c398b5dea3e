// Commands that take turns, so that a change in the machine's speed falls on each alike.
import { readFileSync } from 'node:fs';
import type { Running } from '../test/support/programs.js';

const ROUNDS = 21;
const TICK_MS = 10;

/** Of every child that has ended, and all that it waited for. */
function childrenCpuMs(): number {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ').at(-1)?.split(' ') ?? [];
  return (Number(fields[13]) + Number(fields[14])) * TICK_MS;
}

export interface Contender {
  run(counted: boolean): Promise<void>;
  /** Prints its figures, and returns the median. */
  report(): number;
}

interface Setting {
  /** Untimed work before and after each start. */
  before?: () => Promise<unknown>;
  after?: () => Promise<unknown>;
  /** Processor time so far, of a process that works for it and is not its child. */
  otherCpuMs?: () => number;
}

export function contender(name: string, start: () => Running, setting: Setting = {}): Contender {
  const usedMs = (): number => childrenCpuMs() + (setting.otherCpuMs?.() ?? 0);
  const times: number[] = [];
  let cpuMs = 0;
  return {
    async run(counted: boolean): Promise<void> {
      await setting.before?.();
      const [cpuBefore, started] = [usedMs(), performance.now()];
      const { code, stderr } = await start().ended;
      // A run that went without a sandbox would say so here.
      if (code !== 0 || stderr !== '') throw new Error(`${name} ended with ${code}: ${stderr}`);
      const ms = performance.now() - started;
      await setting.after?.();
      if (!counted) return;
      times.push(ms);
      cpuMs += usedMs() - cpuBefore;
    },
    report(): number {
      const median = times.sort((a, b) => a - b)[ROUNDS >> 1] ?? NaN;
      console.log(
        `${name}: median ${median.toFixed(0)} ms, processor time ${(cpuMs / ROUNDS).toFixed(0)} ms`,
      );
      return median;
    },
  };
}

/** The first round warms up. */
export async function takeTurns(contenders: readonly Contender[]): Promise<void> {
  for (let round = 0; round <= ROUNDS; round++)
    for (const each of round % 2 ? contenders : contenders.toReversed()) await each.run(round > 0);
}
