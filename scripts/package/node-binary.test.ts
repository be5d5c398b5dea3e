import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { FUSE, readNodeBinary } from './node-binary.js';
import { HOST } from './platform.js';

const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
afterAll(() => rmSync(folder, { recursive: true }));

const HEADERS = {
  'linux-x64': `7f454c46${'00'.repeat(14)}3e00`,
  'linux-arm64': `7f454c46${'00'.repeat(14)}b700`,
  'darwin-x64': 'cffaedfe07000001',
  'darwin-arm64': 'cffaedfe0c000001',
  'win32-x64': `4d5a${'00'.repeat(58)}40000000504500006486`,
  universal: 'cafebabe',
  archive: '1f8b',
};
const FOREIGN = HOST === 'darwin-arm64' ? 'linux-x64' : 'darwin-arm64';

function binary(header: keyof typeof HEADERS, { version = process.version, fuse = `${FUSE}:0` } = {}) {
  const text = `${'\0'.repeat(64)}node-${version}-headers.tar.gz\0${fuse}\0GLIBC_2.28\0GLIBC_2.4\0`;
  writeFileSync(
    join(folder, 'node'),
    Buffer.concat([Buffer.from(HEADERS[header], 'hex'), Buffer.from(text)]),
  );
  writeFileSync(join(folder, 'LICENSE'), 'Node.js is licensed for use as follows:');
  return join(folder, 'node');
}

test.each(['linux-x64', 'linux-arm64', 'darwin-arm64', 'win32-x64'] as const)(
  'a binary for %s is known by its header',
  (platform) => {
    expect(readNodeBinary(platform, binary(platform))).toMatchObject({ platform, glibc: '2.28' });
  },
);

test.each([
  [() => undefined, /pass --node FILE/],
  [() => folder, /is not a file/],
  [() => binary('archive'), /is not an executable/],
  [() => binary('win32-x64'), /built for win32-x64, not/],
  [() => binary('universal'), /built for darwin-universal/],
  [() => binary(FOREIGN, { version: 'v21.0.0' }), /is Node v21.0.0, and cannot take a blob/],
  [() => binary(FOREIGN, { fuse: '' }), /shared library/],
  [() => binary(FOREIGN, { fuse: `${FUSE}:1` }), /already has a program/],
])('a binary that cannot become the agent is refused: %#', (file, message) => {
  expect(() => readNodeBinary(FOREIGN, file())).toThrow(message);
});

test("another project's licence does not pass for Node's", () => {
  const file = binary(FOREIGN);
  writeFileSync(join(folder, 'LICENSE'), 'Apache License');
  expect(() => readNodeBinary(FOREIGN, file)).toThrow(/--node-license/);
});

test('an Intel Mac is refused, with the way to run the agent there', () => {
  expect(() => readNodeBinary('darwin-x64', binary('darwin-x64'))).toThrow(/Intel Macs.*npm package/);
});
