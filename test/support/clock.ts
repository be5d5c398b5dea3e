// A clock for the programs that are started with its `env`. This machine's own is never changed.
import { copyFileSync, renameSync, writeFileSync } from 'node:fs';

export const DAY_MS = 86_400_000;

export function movableClock(file: string) {
  const offsets = { clockMs: 0, uptimeMs: 0 };
  function move(clockMs: number, uptimeMs: number) {
    offsets.clockMs += clockMs;
    offsets.uptimeMs += uptimeMs;
    writeFileSync(`${file}.next`, JSON.stringify(offsets));
    renameSync(`${file}.next`, file);
  }
  move(0, 0);
  // A copy, for accounts that cannot enter the checkout.
  const preload = `${file}.cjs`;
  copyFileSync(new URL('clock.cjs', import.meta.url), preload);
  return {
    env: { NODE_OPTIONS: `--require ${JSON.stringify(preload)}`, CLOCK_FILE: file },
    /** Someone sets it wrong, or right again. */
    turn: (ms: number) => move(ms, 0),
    /** Time passes, and timers do not notice, as in sleep. */
    pass: (ms: number) => move(ms, ms),
  };
}
