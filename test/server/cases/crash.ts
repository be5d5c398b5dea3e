import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LOCAL_ACCESS_FILE } from '@lockstep/protocol';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { actionsOn, history, outcome, policy, publish, times } from '../admin.fixture.js';
import { enrolled } from '../device.fixture.js';

export function crashCases(server: () => TestServer) {
  test('kill -9 in mid-write loses nothing acknowledged, and splits no change from its audit event', async () => {
    const device = await enrolled(server(), { team: 'killed' });
    const report = await device.sign();
    await device.send(report);
    const acknowledged: string[] = [];
    let sent = 0;
    const ends = await times(4, (writer) =>
      outcome(
        (async () => {
          while (sent < 500) {
            const [published] = await publish(server(), policy('killed', `w${writer}-${sent++}.example.com`));
            if (acknowledged.push(published!.digest) === 15) server().running.child.kill('SIGKILL');
          }
        })(),
      ),
    );
    expect(ends).toEqual(Array(4).fill('undefined unreachable'));

    await server().restart({ LOCKSTEP_LEASE_SECONDS: '7' });
    const kept = await history(server(), 'killed');
    expect(kept.map(({ digest }) => digest)).toEqual(expect.arrayContaining(acknowledged));
    expect(await actionsOn(server(), 'killed')).toHaveLength(kept.length);
    expect(await device.send(report)).toEqual(['replayed']);
    expect((await device.sync())?.policy?.revision).toBe(kept.length);
  });

  test('a parked poll is answered when a shortened lease is due for renewal', async () => {
    const device = await enrolled(server(), { team: 'killed' });
    const first = (await device.sync())!;
    expect(Date.parse(first.expiresAt) - Date.parse(first.issuedAt)).toBe(7000);
    const second = (await device.sync(55))!;
    expect(second.policy).toEqual(first.policy);
    expect(Date.parse(second.issuedAt) - Date.parse(first.issuedAt)).toBeGreaterThanOrEqual(1000);
  });

  test('SIGTERM answers parked polls, removes the access file and exits 0, with only JSON logged', async () => {
    await server().restart();
    const device = await enrolled(server());
    await device.sync();
    const { answer } = await device.park();
    const file = join(server().dataDir, LOCAL_ACCESS_FILE);
    expect(existsSync(file)).toBe(true);
    const { code, stdout, stderr } = await server().stop();
    expect(await answer).toBeNull();
    expect({ code, stderr, left: existsSync(file) }).toEqual({ code: 0, stderr: '', left: false });
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
        .at(-1),
    ).toMatchObject({ level: 'info', msg: 'stopped' });
  });
}
