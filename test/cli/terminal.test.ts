// Colour reaches a person at a terminal, and never a pipe or a log.
import { expect, test } from 'vitest';
import { CHECKOUT, LOCKSTEP, lockstep, run } from '../support/programs.js';

const CHECK = ['policy', 'check', 'policies/ci.yaml'];
const ESCAPE = '\u001b';

/** util-linux's `script` gives the command a terminal. */
const onTerminal = (env: Record<string, string>) =>
  run('script', ['--quiet', '--command', `node "$PROGRAM" ${CHECK.join(' ')}`, '/dev/null'], {
    cwd: CHECKOUT,
    env: { PROGRAM: LOCKSTEP, ...env },
  });

test.for([{}, { CI: 'true' }])('a pipe gets no colour, with %o', async (env) => {
  const { stdout } = await lockstep(CHECK, { cwd: CHECKOUT, env });
  expect(stdout).toContain('windows-refuses');
  expect(stdout).not.toContain(ESCAPE);
});

test.for([
  [{ TERM: 'xterm' }, true],
  [{ TERM: 'xterm', NO_COLOR: '1' }, false],
  [{ TERM: 'dumb' }, false],
] as const)('a terminal with %o has colour: %s', async ([env, coloured]) => {
  const { stdout } = await onTerminal(env);
  expect(stdout).toContain('windows-refuses');
  expect(stdout.includes(ESCAPE)).toBe(coloured);
});
