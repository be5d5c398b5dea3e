import { afterAll, expect, test } from 'vitest';
import { migratedDatabase } from '../support/databases.js';
import { startMainJob } from '../support/main-job.js';
import { driveEnrolled, stateOf } from './enrolled.js';

const job = await startMainJob({ databaseUrl: await migratedDatabase() });
afterAll(() => job.remove());

async function outcomes() {
  const { results } = await driveEnrolled(stateOf(job.device), { user: job.userSettings }, [
    { kind: 'connect', target: job.hosts.allowed },
    { kind: 'connect', target: job.hosts.added },
    { kind: 'read', target: '~/secrets/team/key' },
  ]);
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
