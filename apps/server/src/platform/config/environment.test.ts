import { expect, test } from 'vitest';
import { readEnvironment } from './environment.js';

test('the defaults are loopback, the embedded database and seven-day leases; empty means unset', () => {
  expect(readEnvironment({ DATABASE_URL: '', LOCKSTEP_PORT: '' })).toMatchObject({
    host: '127.0.0.1',
    port: 7420,
    databaseUrl: undefined,
    leaseMs: 604_800_000,
  });
});

test.each([
  ['LOCKSTEP_HOST', 'http://localhost'],
  ['LOCKSTEP_PORT', '65536'],
  ['LOCKSTEP_PORT', '0x50'],
  ['DATABASE_URL', 'mysql://db'],
  ['LOCKSTEP_MASTER_KEY', Buffer.alloc(16).toString('base64')],
  ['LOCKSTEP_ADMIN_TOKEN', 'x'.repeat(31)],
  ['LOCKSTEP_BEHIND_PROXY', 'perhaps'],
  ['LOCKSTEP_LEASE_SECONDS', '0'],
  ['LOCKSTEP_LOG_LEVEL', 'loud'],
])('%s=%s is refused by name', (name, value) => {
  expect(() => readEnvironment({ [name]: value })).toThrow(new RegExp(`^${name} must `));
});

test('PostgreSQL needs a master key', () => {
  const env = { DATABASE_URL: 'postgresql://db/lockstep' };
  expect(() => readEnvironment(env)).toThrow('LOCKSTEP_MASTER_KEY is required');
  const key = Buffer.alloc(32, 255);
  expect(readEnvironment({ ...env, LOCKSTEP_MASTER_KEY: key.toString('base64') }).masterKey).toEqual(key);
});

test.each(['0.0.0.0', '::', 'lockstep.example.com'])('plain HTTP on %s needs a proxy in front', (host) => {
  expect(() => readEnvironment({ LOCKSTEP_HOST: host })).toThrow('plain HTTP is served only on loopback');
  expect(() => readEnvironment({ LOCKSTEP_HOST: host, LOCKSTEP_BEHIND_PROXY: 'false' })).toThrow(
    'only on loopback',
  );
  expect(readEnvironment({ LOCKSTEP_HOST: host, LOCKSTEP_BEHIND_PROXY: 'true' }).host).toBe(host);
});

test('TLS needs both of its files, readable and in PEM', () => {
  expect(() => readEnvironment({ LOCKSTEP_TLS_CERT: 'a' })).toThrow('Set both');
  const both = (file: string) => () => readEnvironment({ LOCKSTEP_TLS_CERT: file, LOCKSTEP_TLS_KEY: file });
  expect(both('/nonexistent/a')).toThrow(/LOCKSTEP_TLS_CERT .*ENOENT/);
  expect(both('package.json')).toThrow('does not hold a certificate');
});
