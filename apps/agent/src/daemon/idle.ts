// The daemon mostly waits. Meanwhile it gives memory back, and notices when the machine has slept.

const QUIET_MS = 5000;

const TICK_MS = 2000;
const JUMP_MS = 30_000;

let timer: NodeJS.Timeout | undefined;
let collect: (() => void) | undefined;

/** Gives back the memory of finished work, once no more has come for a while. An idle V8 would keep it. */
export function freeMemoryWhenQuiet(): void {
  timer = timer?.refresh() ?? setTimeout(freeMemory, QUIET_MS).unref();
}

function freeMemory(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = process.getBuiltinModule('node:vm').runInNewContext('gc') as () => void;
  }
  // The first pass drops the bytecode of what is not running and empties pages, and the second releases them.
  setFlagsFromString('--stress-flush-code --compact-on-every-full-gc');
  collect();
  collect();
  setFlagsFromString('--no-stress-flush-code --no-compact-on-every-full-gc');
}

/**
 * Calls back after the machine has slept, or its clock was set. Timers may stand still in sleep, and connections
 * seldom survive it. Returns the function that ends the watch.
 */
export function onWake(woke: () => void): () => void {
  let last = Date.now();
  const timer = setInterval(() => {
    const before = last;
    last = Date.now();
    if (Math.abs(last - before) > JUMP_MS) void closeConnections().then(woke);
  }, TICK_MS);
  return () => clearInterval(timer);
}

/** Closes idle connections too. The next poll would otherwise reuse a dead one, and wait until it timed out. */
async function closeConnections(): Promise<void> {
  for (const { globalAgent } of [await import('node:http'), await import('node:https')])
    globalAgent.destroy();
}
