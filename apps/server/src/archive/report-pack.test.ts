import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack, unpack } from './report-pack.js';

const base64url = (text: string | Uint8Array) => Buffer.from(text).toString('base64url');

test('any text, counter and date comes back exactly', async () => {
  const segment = fc.oneof(fc.uint8Array().map(base64url), fc.stringMatching(/^[\w=-]{0,9}$/));
  const time = fc.integer({ min: Date.parse('0000-01-01'), max: Date.parse('9999-12-31') });
  const report = fc.record({
    counter: fc.maxSafeNat(),
    madeMs: time,
    receivedMs: time,
    signed: fc.oneof(
      fc.array(segment, { minLength: 2, maxLength: 4 }).map((segments) => segments.join('.')),
      fc.string({ unit: 'binary' }),
    ),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(report, { minLength: 1 }), async (reports) => {
      expect(await unpack(await pack(reports))).toEqual(reports);
    }),
  );
});

test('what successive reports repeat is stored once, however large it is', async () => {
  const repeated = randomBytes(200_000).toString('hex');
  const reports = Array.from({ length: 12 }, (_, index) => ({
    counter: index,
    madeMs: index,
    receivedMs: index,
    // Each shifts the rest by a byte, so that their base64 differs.
    signed: ['{}', ' '.repeat(index) + repeated, randomBytes(64)].map(base64url).join('.'),
  }));
  expect((await pack(reports)).packed.length).toBeLessThan(repeated.length * 0.6);
});
