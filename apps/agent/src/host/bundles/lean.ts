// V8's defaults suit a busy process. The daemon mostly waits.
const QUIET_MS = 5000;

/** Call it before the daemon's code loads. The young generation then stays small, and nothing is compiled to machine code. */
export function stayLean(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1 --optimize-for-size --no-opt --no-maglev --no-sparkplug');
}

let timer: NodeJS.Timeout | undefined;
let collect: (() => void) | undefined;

/** Gives back the memory of finished work, once no more has come for a while. An idle V8 would keep it. */
export function tidyWhenQuiet(): void {
  timer = timer?.refresh() ?? setTimeout(tidy, QUIET_MS).unref();
}

function tidy(): void {
  if (!collect) {
    process.getBuiltinModule('node:v8').setFlagsFromString('--expose-gc');
    collect = process.getBuiltinModule('node:vm').runInNewContext('gc') as () => void;
  }
  // The first pass empties pages, and the second releases them.
  collect();
  collect();
}
