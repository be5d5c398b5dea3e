import {
  chmodSync,
  lstatSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import type { Suggestion } from '../rollouts/suggestions.js';
import { writeEntries } from './write-entries.js';

const top = mkdtempSync(join(tmpdir(), 'lockstep-'));
afterAll(() => rmSync(top, { recursive: true }));

const HOSTS = 'sandbox.network.allowedDomains';
const entry = (key: string, value: string | number, risk: string | null = null): Suggestion => ({
  key,
  value,
  risk,
  people: 1,
  devices: 1,
  source: 'activity',
});
const ENTRIES = [entry(HOSTS, '*.b.test'), entry(HOSTS, 'paste.test', 'Risky.'), entry('localPorts', 5432)];
const YAML = `# Ours.
name: web
extends: published
settings:
  sandbox:
    enabled:   true # spaced by hand
    network:
      allowedDomains:
        - "a.test" # the first
`;
const AFTER = `${YAML.replace('settings:', 'localPorts:\n  - 5432\nsettings:')}        - '*.b.test'\n`;

function fileWith(content: string | Buffer, name = 'web.yaml') {
  const file = join(mkdtempSync(join(top, 'case-')), name);
  writeFileSync(file, content, { mode: 0o640 });
  return file;
}

test.each([
  ['UTF-8', (text: string) => Buffer.from(text)],
  ['UTF-8 with a mark and CRLF', (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16LE', (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('a file in %s gains the entries with no risk, once, and nothing else changes', (_, encode) => {
  const file = fileWith(encode(YAML));
  const link = join(top, 'link.yaml');
  rmSync(link, { force: true });
  symlinkSync(file, link);
  expect(writeEntries(link, 'web', ENTRIES).added).toHaveLength(2);
  expect(writeEntries(join(file, '..'), 'web', ENTRIES).added).toEqual([]);
  expect(readFileSync(file).toString('latin1')).toBe(encode(AFTER).toString('latin1'));
  expect([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o640]);
});

test('a bare settings file keeps its comments, and has no place for a port', () => {
  const file = fileWith('{\n  // On.\n  "sandbox": { "enabled": true }\n}\n', 'managed-settings.json');
  expect(writeEntries(file, 'web', ENTRIES).unplaced).toEqual([ENTRIES[2]]);
  expect(readFileSync(file, 'utf8')).toMatch(/\/\/ On\.[^]*"allowedDomains": \[\s*"\*\.b\.test"/);
});

test.each([
  ['another policy', YAML.replace('name: web', 'name: other'), /does not hold the policy "web"/],
  ['a broken file', `${YAML}  - [`, /not well formed/],
  [
    'a shared list',
    'hosts: &h [a.test]\nsettings: { sandbox: { network: { allowedDomains: *h } } }',
    /alias/,
  ],
  [
    'a test that would fail',
    `${YAML.replace('extends: published', '')}tests:\n  - { connect: x.b.test, expect: blocked }\n`,
    /would not pass/,
  ],
  ['a file whose name is faulty', YAML.replace('name: web', 'name: web too'), /would not pass/],
  ['a read-only file', YAML, /read-only/],
])('%s is left alone', (what, text, why) => {
  const file = fileWith(text);
  if (what === 'a read-only file') chmodSync(file, 0o444);
  expect(() => writeEntries(file, 'web', ENTRIES)).toThrow(why);
  expect(readFileSync(file, 'utf8')).toBe(text);
});
