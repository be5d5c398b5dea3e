import { policyRoutes } from '@lockstep/protocol';
import { test } from 'vitest';
import { sendActivity, wouldBlock } from '../server/activity.fixture.js';
import { policy, publish } from '../server/admin.fixture.js';
import { enrolled } from '../server/device.fixture.js';
import { expectAccessible, useConsole } from './console.fixture.js';
import { expectNoMarkup, MARKUP } from './web-policy.fixture.js';

const site = useConsole();

test('monitoring and its review say that no traffic was seen, and then which hosts would have been blocked', async () => {
  await publish(site.server, policy('web', 'one.example.com', { learn: true }));
  const device = await enrolled(site.server, { team: 'web' });
  await site.server.client.call(policyRoutes.publish, { body: { policies: [policy('web')], monitor: true } });
  const page = await site.open('/policies/web');
  await page.getByText(/No traffic was seen from 1 device.*learn: true/).waitFor();

  await sendActivity(device, [wouldBlock('vendor.example.com:443', { user: MARKUP, extension: MARKUP })]);
  await page.reload();
  const name = 'This would have blocked 1 host, for 1 person on 1 device';
  await page.getByRole('table', { name }).waitFor();
  await expectAccessible(page);
  await page.getByRole('button', { name: /Put in force/ }).click();
  const host = page
    .getByRole('dialog')
    .getByRole('table', { name })
    .getByRole('link', { name: /vendor/ });
  await host.waitFor();
  await expectNoMarkup(page);
  await host.click();
  await page.waitForURL(/activity\/people/);
  await page.getByRole('link', { name: 'laptop', exact: true }).waitFor();
}, 120_000);
