import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { forgesSchema } from '../../apps/server/src/platform/config/forges.js';
import { ForgeClient } from '../../apps/server/src/exceptions/forges/forge-client.js';
import { startForge, type Scripted } from '../support/forge.js';

const START = 1_900_000_000;

test.each<[string, Scripted, number]>([
  [
    "GitHub's primary limit",
    { status: 403, headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${START + 300}` } },
    300,
  ],
  ["GitHub's secondary limit", { status: 403, headers: { 'retry-after': '90' } }, 90],
  [
    'a limit that names no time',
    { status: 403, body: { message: 'You have exceeded a secondary rate limit.' } },
    60,
  ],
  [
    "GitLab's limit",
    { status: 429, headers: { 'ratelimit-remaining': '0', 'ratelimit-reset': `${START + 20}` } },
    20,
  ],
])('after %s, the forge is left alone for as long as it asked', async (_, limit, seconds) => {
  const forge = await startForge();
  onTestFinished(() => forge.close());
  let now = START;
  const line = new ForgeClient(forgesSchema.parse(forge.env.LOCKSTEP_FORGES)[0]!, () => now * 1000);
  const get = () => line.get(forge.url, {}, z.string());
  forge.script = () => (forge.requests.length === 0 ? limit : { status: 200, body: 'answered' });

  await expect(get()).rejects.toMatchObject({ code: 'rate_limited' });
  now += seconds - 1;
  await expect(get()).rejects.toMatchObject({ code: 'rate_limited' });
  expect(forge.requests).toHaveLength(1);
  now += 1;
  expect((await get()).value).toBe('answered');
});

test('no forge is configured by default, and a bad setting is named without its secrets', () => {
  expect(forgesSchema.parse(undefined)).toEqual([]);
  const forge = { kind: 'github', host: 'GitHub.example.com', token: 'hidden' };
  expect(forgesSchema.parse(JSON.stringify(forge))).toMatchObject([
    { api: 'https://github.example.com/api/v3' },
  ]);
  const bad = [
    '{"token": hidden}',
    JSON.stringify([forge, forge]),
    JSON.stringify({ ...forge, api: 'http://hidden.example.com' }),
  ];
  const messages = bad.map((text) => forgesSchema.safeParse(text).error!.issues[0]!.message);
  expect(messages.join('\n')).toMatch(/must be JSON.*\n.*twice\n.*https/);
  expect(messages.join()).not.toContain('hidden');
});
