import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { describeMachine } from './machine.js';
import { Root } from './root.js';

test.each([
  ['PF3ABC12\n', 'PF3ABC12'],
  ['To Be Filled By O.E.M.\n', undefined],
  [null, undefined],
])('the DMI serial number %j under the root is reported as %j', (text, serial) => {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'sys/class/dmi/id'), { recursive: true });
  if (text !== null) writeFileSync(join(folder, 'sys/class/dmi/id/product_serial'), text);
  expect(describeMachine(Root.open(folder)).serial).toBe(serial);
});
