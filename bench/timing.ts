// Times one call of the API, and fails the benchmark if its median misses the target.
import { cpuMsBelow } from './processes.js';

export const TARGET_MS = 300;
const ROUNDS = 11;

/** `call` gives how much it found. */
export async function time(
  name: string,
  call: () => Promise<number | undefined>,
  targetMs = TARGET_MS,
): Promise<void> {
  const counted = await call();
  if (!counted) throw new Error(`${name} found nothing.`);
  const times: number[] = [];
  const cpuBefore = cpuMsBelow(process.pid);
  for (let round = 0; round < ROUNDS; round++) {
    const started = performance.now();
    await call();
    times.push(performance.now() - started);
  }
  const cpu = (cpuMsBelow(process.pid) - cpuBefore) / ROUNDS;
  const [median = Infinity, slowest = Infinity] = [times.sort((a, b) => a - b)[ROUNDS >> 1], times.at(-1)];
  console.log(
    `${name} (${counted}): median ${median.toFixed(0)} ms, slowest ${slowest.toFixed(0)} ms, CPU ${cpu.toFixed(0)} ms`,
  );
  if (median >= targetMs) process.exitCode = 1;
}
