import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'plist';
import { afterAll, expect, test } from 'vitest';
import { signedContent } from './signed-profile.js';

const cwd = mkdtempSync(join(tmpdir(), 'lockstep-profile-'));
afterAll(() => rmSync(cwd, { recursive: true }));
const openssl = (line: string, input?: Buffer) =>
  execFileSync('openssl', line.split(' '), { cwd, input, stdio: 'pipe' });
openssl(
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem -out cert.pem',
);

// Longer than one of OpenSSL's chunks.
const profile = Buffer.from(build({ PayloadType: 'Configuration', PayloadDescription: 'é'.repeat(5000) }));
const sign = (flags: string) =>
  openssl(`cms -sign -binary -outform DER -signer cert.pem -inkey key.pem ${flags}`, profile);
const [definite, streamed] = [sign('-nodetach'), sign('-nodetach -stream')];

test('opens a profile signed in DER', () => {
  expect(Buffer.from(signedContent(definite)!)).toEqual(profile);
});

test('opens a profile signed with indefinite lengths and its content in chunks', () => {
  expect([streamed[1], streamed.includes(profile)]).toEqual([0x80, false]);
  expect(Buffer.from(signedContent(streamed)!)).toEqual(profile);
});

test('finds nothing in an encrypted profile, or a signature that has no content', () => {
  expect(signedContent(openssl('cms -encrypt -binary -aes256 -outform DER cert.pem', profile))).toBeNull();
  expect(signedContent(sign('-nocerts'))).toBeNull();
});

test('finds nothing in a profile that is cut short', () => {
  for (const whole of [definite, streamed]) {
    for (let length = 0; length < whole.length - 8; length += 37)
      expect(signedContent(whole.subarray(0, length)), `${length} bytes`).toBeNull();
  }
});

test('finds nothing in a message with a malformed date', () => {
  expect(signedContent(Buffer.from('3005180341425a', 'hex'))).toBeNull();
});
