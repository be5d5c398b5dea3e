import { build, buildBinary } from 'plist';
import { expect, it } from 'vitest';
import { contentOf, yaml } from '../policy.fixture.js';
import { importPolicy } from './import.js';

const file = (name, content) => ({ file: name, bytes: Buffer.from(content) });
function imported(from) {
  const { policy, notes } = importPolicy('p', from);
  return { settings: contentOf(yaml(policy)).settings, keys: notes.map(({ key }) => key) };
}
const folder = (...layers) => ({
  folder: 'managed',
  files: layers.map((layer, n) => file(`${n}.json`, JSON.stringify(layer))),
});

const settings = { env: { A: 'no', B: '1.10', C: '“é” <&> \\ "' }, sandbox: { enabled: true } };
const text = JSON.stringify(settings);
const utf16 = (content) => Buffer.from(`\ufeff${content}`, 'utf16le');
const reg = (value, hive = 'HKEY_LOCAL_MACHINE') =>
  `Windows Registry Editor Version 5.00\r\n\r\n[${hive}\\Software\\Policies\\ClaudeCode]\r\n"Settings"=${value}\r\n`;
const hex = Buffer.from(`${text}\0`, 'utf16le')
  .toString('hex')
  .replace(/..(?!$)/g, '$&,')
  .replace(/.{60}/g, '$&\\\r\n  ');
const profile = build({
  PayloadType: 'Configuration',
  PayloadContent: [{ PayloadType: 'com.anthropic.claudecode', PayloadUUID: 'x', ...settings }],
});

function signed(content) {
  const open = (tag, ...parts) => Buffer.concat([Buffer.of(tag, 0x80), ...parts, Buffer.of(0, 0)]);
  const chunks = content
    .match(/[^]{1,30}/g)
    .map((part) => Buffer.concat([Buffer.of(4, Buffer.byteLength(part)), Buffer.from(part)]));
  const oid = (last) => Buffer.from(`06092a864886f70d01070${last}`, 'hex');
  return open(
    0x30,
    oid(2),
    open(
      0xa0,
      open(
        0x30,
        Buffer.of(2, 1, 1),
        open(0x31),
        open(0x30, oid(1), open(0xa0, open(0x24, chunks[0], open(0x24, ...chunks.slice(1))))),
      ),
    ),
  );
}

it.each([
  ['JSON', text],
  ['JSON with a comment', `// ours\n${text}`],
  ['an XML plist', build(settings)],
  ['a binary plist', buildBinary(settings)],
  ['a profile', profile],
  ['a signed profile in nested chunks', signed(profile)],
  ['a .reg file in UTF-8', reg(JSON.stringify(text))],
  ['a .reg file in UTF-16', utf16(reg(JSON.stringify(text)))],
  ['a hex(2) value', utf16(reg(`hex(2):${hex}`))],
  [
    "the machine's value, over the user's",
    reg(JSON.stringify(text)) + reg('"{\\"model\\":\\"x\\"}"', 'HKEY_CURRENT_USER'),
  ],
])('reads %s', (_, content) => {
  expect(imported(file('input', content)).settings).toEqual(settings);
});

it.each([
  ['', /no managed settings/],
  [signed(profile).subarray(0, 200), /cut short/],
  [build({ PayloadType: 'Configuration', PayloadContent: [] }), /forces no setting/],
  [reg('"{"a":1}"'), /lacks its backslash/],
  [reg('dword:00000001'), /must be text/],
  [reg('-'), /sets no value/],
  ['settings: {}', /a policy already/],
])('refuses what holds no settings, naming the cause (%#)', (content, cause) => {
  expect(() => imported(file('input', content))).toThrow(cause);
});

it('joins drop-ins as the client does', () => {
  const first = {
    enabled: true,
    failIfUnavailable: true,
    enabledPlatforms: ['macos'],
    excludedCommands: ['a'],
  };
  const last = { enabled: null, failIfUnavailable: false, enabledPlatforms: ['linux'], excludedCommands: [] };
  expect(imported(folder({ sandbox: first }, { sandbox: last }))).toEqual({
    settings: { sandbox: { ...first, failIfUnavailable: false, enabledPlatforms: ['macos', 'linux'] } },
    keys: [],
  });
});

it('opens nothing that the client ignored, and says what it left out', () => {
  const network = { allowedDomains: ['https://a.test/', 'b.test'], newer: 1 };
  const filesystem = { denyRead: '~/.kube', allowWrite: ['/srv'] };
  const { settings: result, keys } = imported(
    folder({ policyHelper: { path: '/x' }, sandbox: { enabled: 'yes', network, filesystem } }),
  );
  expect(result).toEqual({
    sandbox: {
      enabled: true,
      network: { allowedDomains: ['b.test'], newer: 1 },
      filesystem: { allowWrite: [] },
    },
  });
  expect(keys.map((key) => String(key.split('.').at(-1))).sort()).toEqual([
    'allowWrite',
    'allowedDomains',
    'denyRead',
    'enabled',
    'newer',
    'policyHelper',
  ]);
});
