import type { Finding } from '@lockstep/model';
import { expect, test } from 'vitest';
import { findingSections } from './views.js';

const ignored: Finding = {
  user: 'dev',
  file: '/a',
  scope: 'user',
  key: '',
  effect: 'ignored',
  lock: null,
  message: 'm',
};

test('an old finding and a file that was not read are listed as such, and an ignored one is only counted', () => {
  const old: Finding = {
    ...ignored,
    file: '/c',
    effect: 'widens',
    lock: 'sandbox',
    lastSeenAt: '2030-01-02T03:04:00Z',
  };
  const [listed, counted] = findingSections([ignored, { ...ignored, file: '/b', unread: true }, old], false);
  expect(listed).toMatch(/breaks sandbox.*old: last seen 2030-01-02.*\/c[^]*not-read.*\/b/);
  expect(counted).toContain('1 finding breaks no lock');
});
