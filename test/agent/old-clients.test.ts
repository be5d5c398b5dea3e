import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { workstation } from '../support/workstation.js';

const PACKAGE = '/home/dev/tools/node_modules/@anthropic-ai/claude-code';

test('an old client that was seen running keeps the device from compliant until it is deleted', async () => {
  const machine = workstation();
  onTestFinished(() => machine.remove());
  machine.write(`${PACKAGE}/package.json`, { version: '2.0.77' });
  machine.write(`${PACKAGE}/cli.js`, '');
  await machine.enrollUnder('none');
  expect(await machine.status()).toMatchObject({ verdict: 'compliant', clients: [] });

  machine.write('/proc/7/status', 'Name:\tnode\nUid:\t41001\t41001\t41001\t41001\n');
  machine.write('/proc/7/cmdline', ['node', `${PACKAGE}/cli.js`].join('\0'));
  const found = { verdict: 'unknown', clients: [{ path: PACKAGE, version: '2.0.77', user: 'dev' }] };
  expect(await machine.status()).toMatchObject(found);

  rmSync(machine.path('/proc'), { recursive: true });
  expect(await machine.status()).toMatchObject(found);
  rmSync(machine.path(PACKAGE), { recursive: true });
  expect(await machine.status()).toMatchObject({ verdict: 'compliant', clients: [] });
});
