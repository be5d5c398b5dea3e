// The real client's Write tool follows a project's Edit rule that its sandbox drops.
import { expect, test } from 'vitest';
import { device, HARDENED } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

const messageFor = (project) => evaluateDevice(device({ policy: HARDENED, project })).findings[0]!.message;

test("a project's Edit rule is not said to have no effect, unlike its write grant", () => {
  expect(messageFor({ permissions: { allow: ['Edit(~/bin/**)'] } })).toMatch(
    /nothing to commands.*edit tools/,
  );
  expect(messageFor({ sandbox: { filesystem: { allowWrite: ['~/bin'] } } })).toMatch(/has no effect/);
});
