import { driveClient } from '@lockstep/proof';
import { afterAll, expect, test } from 'vitest';
import { MANAGED_FILE } from '../support/device.js';
import { startMainJob } from '../support/main-job.js';
import { CLIENT } from './client.js';

const job = await startMainJob();
afterAll(() => job.remove());

async function outcomes() {
  const { results } = await driveClient(
    CLIENT,
    { dropIns: { 'zz-lockstep.json': job.device.read(MANAGED_FILE) }, user: job.userSettings },
    [
      { kind: 'connect', target: job.hosts.allowed },
      { kind: 'connect', target: job.hosts.added },
      { kind: 'read', target: '~/secrets/team/key' },
    ],
  );
  return results.map(({ outcome }) => outcome);
}

test('the real client obeys the file that the agent installed', async () => {
  await job.publish({ locked: false });
  await job.enroll();
  expect(await outcomes()).toEqual(['allowed', 'allowed', 'allowed']);

  await job.publish({ locked: true });
  await job.device.agent(['sync']);
  expect(await outcomes()).toEqual(['allowed', 'blocked', 'blocked']);
});
