import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { keyRoutes } from '@lockstep/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { lockstep, scratch } from '../../support/programs.js';
import type { TestServer } from '../../support/server.js';
import { outcome } from '../admin.fixture.js';
import { enrolled } from '../device.fixture.js';

export function custodyCases(server: () => TestServer) {
  test('a key file is changed by the server, and a key in the environment only with the next one', async () => {
    const file = join(server().dataDir, 'master.key');
    const keyFile = () => existsSync(file) && readFileSync(file, 'utf8');
    const before = keyFile();
    const result = await outcome(server().client.call(keyRoutes.changeMaster, {}));
    expect([result, keyFile() !== before]).toEqual(before ? ['ok', true] : ['409 no-next-master-key', false]);
    expect(await outcome(server().client.call(keyRoutes.rotate, { body: {} }))).toBe('ok');
  });

  test("the database's hashes are the verifier's, whatever text an event holds", async () => {
    const folder = scratch();
    onTestFinished(() => folder.remove());
    await enrolled(server(), { '10': 'a', '9': 'é😀' }, 'a"\\\u2028\u007f%s😀');
    const file = join(folder.path, 'audit.jsonl');
    const exported = await lockstep(['audit', 'export', '--out', file, '--json'], { env: server().env });
    expect(exported.json).toMatchObject({ ok: true, first: 1 });
    expect(readFileSync(file, 'utf8')).toContain('%s😀');
  });
}
