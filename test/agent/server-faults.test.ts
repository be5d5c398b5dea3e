// What the agent makes of a server whose clock was wrong, and of a proxy that takes only small requests.
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startAuthority, type Authority } from '../support/authority.js';
import { DAY_MS } from '../support/clock.js';
import { MANAGED_FILE, scratchDevice } from '../support/device.js';

const PROXY_BYTES = 20_000;
const device = scratchDevice();
let authority: Authority;

beforeAll(async () => {
  authority = await startAuthority((listener) =>
    createServer((request, response) => {
      if (Number(request.headers['content-length']) > PROXY_BYTES) response.writeHead(413).end();
      else listener(request, response);
    }),
  );
  await authority.publish({
    sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, allowedDomains: ['a.example.com'] } },
  });
  await device.enroll(authority);
});
afterAll(async () => {
  await authority.stop();
  device.remove();
});

test("after a sync while the server's clock was a year ahead, a new exception works and an ended one stays ended", async () => {
  const inDays = (days: number) => new Date(Date.now() + days * DAY_MS).toISOString();
  const [ended, added] = ['ended', 'added'].map((id) => ({
    id,
    kind: 'domain' as const,
    value: `${id}.example.com`,
    expiresAt: inDays(1),
  }));
  for (const lease of [
    { issuedAt: inDays(365), expiresAt: inDays(372), exceptions: [ended!] },
    { exceptions: [ended!, added!] },
  ]) {
    authority.script({ offer: await authority.offer(lease) });
    await device.agent(['sync']);
  }
  authority.script(undefined);
  expect(device.read(MANAGED_FILE)).toContain('added.example.com');
  expect(device.read(MANAGED_FILE)).not.toContain('ended.example.com');
});

test('a report that a user made too large for a proxy arrives without its findings', async () => {
  const before = authority.reports.at(-1)!;
  const excludedCommands = Array.from({ length: 100 }, (_, index) => `tool-${index} *`);
  device.write('/etc/passwd', 'dev:x:1000:1000::/home/dev:/bin/sh\n');
  device.write('/home/dev/.claude/settings.json', { sandbox: { excludedCommands } });
  expect((await device.agent(['sync'])).stderr).toContain('without its findings');
  const report = authority.reports.at(-1)!;
  expect(report).toMatchObject({ previous: before.counter, locks: { sandbox: { state: 'broken' } } });
  expect(report.survey!.omittedFindings).toBeGreaterThan(report.findings.length);
});
