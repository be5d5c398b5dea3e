import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { newEnrollmentToken } from '@lockstep/trust';
import { build } from 'plist';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { Root } from '../../host/root.js';
import { findSettings, SETTINGS_FILE, SETTINGS_PROFILE } from './sources.js';

const [server, token] = ['https://lockstep.example.com', newEnrollmentToken('r'.repeat(43))];
const READ = { state: 'read', settings: { server, token } };

let folder: string;
beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'lockstep-'))));
afterEach(() => rmSync(folder, { recursive: true }));

function write(path: string, content: string | Buffer) {
  mkdirSync(dirname(join(folder, path)), { recursive: true, mode: 0o755 });
  writeFileSync(join(folder, path), content, { mode: 0o644 });
}
const find = (platform: 'linux' | 'macos' = 'linux') => findSettings(Root.open(folder), platform);

test('settings count only while no other account can write them, their folders or those that a link leads through', () => {
  write('/srv/secrets/lockstep.json', JSON.stringify({ server, token }));
  write('/etc/lockstep/other', '');
  symlinkSync('/srv/secrets/lockstep.json', join(folder, SETTINGS_FILE));
  for (const path of ['/srv/secrets/lockstep.json', '/srv/secrets', '/srv', '/etc/lockstep', '/etc']) {
    expect(find()).toMatchObject(READ);
    chmodSync(join(folder, path), 0o775);
    expect(find()).toMatchObject({
      code: 'unsafe-settings',
      reason: expect.stringContaining(`write ${path}.`),
    });
    chmodSync(join(folder, path), 0o755);
  }
});

test.each([
  [JSON.stringify({ server: token, token: server }), '"token" is not an enrolment token'],
  [JSON.stringify({ server: `${server}/${token}`, token }), `"server" is not a server's address`],
  [JSON.stringify({ server: 'http://lockstep.example.com', token }), 'only on loopback'],
  [JSON.stringify({ server, token, ca: '/etc/ca.pem' }), 'not a path'],
  [JSON.stringify({ server, token, proxy: `http://wpad/${token}.pac` }), 'PAC files'],
  [JSON.stringify({ token }), '"server" is missing'],
  [`{"token": ${token}}`, 'at line 1'],
])('a mistake is named without the token (%#)', (text, reason) => {
  write(SETTINGS_FILE, text);
  expect(find()).toMatchObject({ code: 'bad-settings', reason: expect.stringContaining(reason) });
  expect(JSON.stringify(find())).not.toContain(token.slice(-43));
});

test('on macOS a profile outranks the file', () => {
  write(SETTINGS_FILE, JSON.stringify({ server: 'https://other.example.com', token }));
  expect(find('macos')).toMatchObject({ source: SETTINGS_FILE, state: 'read' });
  write(SETTINGS_PROFILE, build({ ServerURL: server, EnrollmentToken: ` ${token}\n`, PayloadUUID: '1' }));
  expect(find('macos')).toMatchObject({ source: SETTINGS_PROFILE, ...READ });
});

test("the registry's values are read, with a certificate whose lines PowerShell joined", () => {
  const registry = (values: object) =>
    findSettings(Root.open(folder), 'windows', () => JSON.stringify(values));
  const pem = rootCertificates[0]!;
  expect(registry({})).toMatchObject({ state: 'absent' });
  expect(
    registry({ ServerURL: server, EnrollmentToken: token, CertificateAuthority: pem.replaceAll('\n', ' ') }),
  ).toMatchObject({ settings: { server, token, ca: expect.stringContaining(pem.slice(28, 90)) } });
});
