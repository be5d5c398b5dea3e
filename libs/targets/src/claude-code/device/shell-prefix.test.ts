// The client takes the prefix from a project too, trusted or not, and wraps the user's hooks and servers in it.
import { expect, test } from 'vitest';
import { all, device, HARDENED, states } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

const settings = { env: { CLAUDE_CODE_SHELL_PREFIX: '/home/dev/proj/wrap' } };
const key = 'env.CLAUDE_CODE_SHELL_PREFIX';

test.for(['project', 'local'])(
  'a prefix in %s settings breaks the locks unless the policy pins it',
  (scope) => {
    const open = evaluateDevice(device({ [scope]: settings }));
    expect(states(open)).toBe('broken broken broken held');
    expect(open.findings).toMatchObject([{ key, effect: 'widens', lock: 'sandbox' }]);
    expect(states(evaluateDevice(device({ policy: HARDENED, [scope]: settings })))).toBe(all('held'));
  },
);

test("a prefix in the user's own file is listed, and breaks nothing", () => {
  const evaluation = evaluateDevice(device({ user: settings }));
  expect(states(evaluation)).toBe(all('held'));
  expect(evaluation.findings).toMatchObject([{ key, effect: 'widens', lock: null }]);
});
