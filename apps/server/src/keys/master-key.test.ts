import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateKey } from '@lockstep/trust';
import { expect, onTestFinished, test } from 'vitest';
import type { ServerConfig } from '../platform/index.js';
import { MasterKeys } from './master-key.js';

test.each(['before', 'after'])('a crash %s a new key file is committed to loses no key', async (moment) => {
  const dataDir = mkdtempSync(join(tmpdir(), 'lockstep-'));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  const start = () => new MasterKeys({ dataDir } as ServerConfig);
  const key = await generateKey();
  const [old, next] = [await start().first().seal(key), await start().next()!.seal(key)];
  const [committed, other] = moment === 'before' ? [old, next] : [next, old];

  await start().finishChange(committed);
  expect(readdirSync(dataDir)).toEqual(['master.key']);
  expect(await (await start().thatOpens(committed)).open(committed)).toEqual(key);
  await expect(start().thatOpens(other)).rejects.toThrow('is wrong');
});
