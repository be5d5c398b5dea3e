// Times one call of the API, and fails the benchmark if its median misses the target.
import { cpuMsBelow } from './processes.js';

export const TARGET_MS = 300;

/** `call` gives how much it found. */
export async function time(
  name: string,
  call: () => Promise<number | undefined>,
  targetMs = TARGET_MS,
  rounds = 11,
): Promise<void> {
  const counted = await call();
  if (!counted) throw new Error(`${name} found nothing.`);
  const times: number[] = [];
  const cpuBefore = cpuMsBelow(process.pid);
  for (let round = 0; round < rounds; round++) {
    const started = performance.now();
    await call();
    times.push(performance.now() - started);
  }
  const cpu = (cpuMsBelow(process.pid) - cpuBefore) / rounds;
  const [median = Infinity, slowest = Infinity] = [times.sort((a, b) => a - b)[rounds >> 1], times.at(-1)];
  console.log(
    `${name} (${counted}): median ${median.toFixed(0)} ms, slowest ${slowest.toFixed(0)} ms, CPU ${cpu.toFixed(0)} ms`,
  );
  if (median >= targetMs) process.exitCode = 1;
}
