// Preloaded into a program, this sets its clock: stopped at TEST_CLOCK_STOPPED_AT, or running TEST_CLOCK_SHIFT
// from the real one. Both are in milliseconds. Timers are left alone.
const children = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');

const RealDate = Date;
const { NODE_OPTIONS, TEST_CLOCK_STOPPED_AT: stoppedAt, TEST_CLOCK_SHIFT: shift } = process.env;
const now = stoppedAt ? () => Number(stoppedAt) : () => RealDate.now() + Number(shift);

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, key) => (key === 'now' ? now : target[key]),
});

// The agent counts uptime against an exception, so the machine must have started by this clock too.
os.uptime = () => now() / 1000;

// The agent dates a request by its file, and runs proofs in a child with a bare environment.
const { lstatSync, fstatSync } = fs;
const { fork } = children;
const redated = (stats) => {
  if (typeof stats?.ctimeMs !== 'number') return stats;
  const ctimeMs = stats.ctimeMs + Number(shift);
  return Object.assign(stats, { ctimeMs, ctime: new RealDate(ctimeMs) });
};
if (shift) {
  fs.lstatSync = (...args) => redated(lstatSync(...args));
  fs.fstatSync = (...args) => redated(fstatSync(...args));
  children.fork = (file, ...rest) => {
    const options = rest.at(-1);
    if (options?.env) options.env = { NODE_OPTIONS, TEST_CLOCK_SHIFT: shift, ...options.env };
    return fork(file, ...rest);
  };
}
require('node:module').syncBuiltinESMExports();
