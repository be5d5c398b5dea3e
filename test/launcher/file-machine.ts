import { afterAll, beforeAll } from 'vitest';
import { launcherMachine, type LauncherMachine } from './machine.js';

/** One machine for all the tests in a file. */
export function fileHasMachine(take: (made: LauncherMachine) => unknown) {
  let made: LauncherMachine;
  beforeAll(async () => {
    made = await launcherMachine();
    await take(made);
  });
  afterAll(() => made.remove());
}
