// Loaded into a program with --require. It adds the offsets in the file CLOCK_FILE to that program's clocks,
// and on SIGUSR2 lets the time-out of each call in progress run out at once.
const { readFileSync } = require('node:fs');
const os = require('node:os');

const offsets = () => JSON.parse(readFileSync(process.env.CLOCK_FILE, 'utf8'));
const [RealDate, realUptime, realSetTimeout, realClearTimeout] = [Date, os.uptime, setTimeout, clearTimeout];
const now = () => RealDate.now() + offsets().clockMs;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args) => new target(...(args.length > 0 ? args : [now()])),
  get: (target, name) => (name === 'now' ? now : target[name]),
});
os.uptime = () => realUptime() + offsets().uptimeMs / 1000;

const LONG_MS = 20_000;
const long = new Map();
globalThis.setTimeout = Object.assign((callback, ms, ...args) => {
  const timer = realSetTimeout(callback, ms, ...args);
  if (ms >= LONG_MS && callback.name === 'giveUp') long.set(timer, callback);
  return timer;
}, realSetTimeout);
globalThis.clearTimeout = (timer) => {
  long.delete(timer);
  realClearTimeout(timer);
};
process.on('SIGUSR2', () => long.forEach((callback) => callback()));
