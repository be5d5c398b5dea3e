// The rule alone. Nothing here connects.
import { parseEndpoint } from '@lockstep/settings';
import { expect, test } from 'vitest';
import { whyNotLearned } from './learning.js';
import { effectiveSandbox } from './rules/effective-sandbox.js';
import { policySource } from './sources/source.js';

const network = {
  allowedDomains: ['127.0.0.1:5432', '*'],
  deniedDomains: ['*.denied.example', 'one.example:22', '198.51.100.9'],
};
const rules = effectiveSandbox({
  runtime: 'srt',
  platform: 'linux',
  home: '/home/dev',
  project: '/home/dev/project',
  sources: [policySource({ sandbox: { enabled: true, network } }, 'the policy')],
});
const why = (target: string, ...addresses: string[]) =>
  whyNotLearned(rules, parseEndpoint(target)!, { addresses, own: ['192.168.1.20', '2001:db8::20'] });

test.each([
  [
    'loopback',
    ['127.0.0.1', '127.9.9.9', '127.1', '2130706433', '0x7f.1', '0177.0.0.1', '127.0.0.1.', '0', '0.0.0.0'],
  ],
  [
    'loopback',
    ['[::1]', '[::]', '[0:0:0:0:0:0:0:1]', '[::ffff:127.0.0.1]', '[::ffff:7f00:1]', '[::127.0.0.1]'],
  ],
  ['loopback', ['localhost', 'LOCALHOST.', 'app.localhost']],
  ['link-local', ['169.254.169.254', '169.254.0.1', '2852039166', '0xa9fea9fe', '[fe80::1]', '[febf::1]']],
  [
    'link-local',
    ['[::ffff:169.254.169.254]', '[::ffff:0:a9fe:a9fe]', '[64:ff9b::a9fe:a9fe]', '[2002:a9fe:a9fe::1]'],
  ],
  ['metadata', ['100.100.100.200', '168.63.129.16', '[fd00:ec2::254]']],
  ['multicast', ['224.0.0.251', '255.255.255.255', '[ff02::1]']],
  ["this machine's", ['192.168.1.20', '[::ffff:192.168.1.20]', '[2001:db8::20]']],
  [
    'denied',
    ['a.denied.example', 'A.Denied.Example.', 'one.example:22', '198.51.100.9', '[::ffff:198.51.100.9]'],
  ],
])('learning keeps closed what is %s: %j', (kind, hosts) => {
  for (const host of hosts) expect(why(host), host).toContain(kind);
});

test('other hosts are let through, private ones too', () => {
  const hosts = ['vendor.example', 'intranet', 'one.example:443', 'denied.example', 'localhost.example'];
  const addresses = [
    '203.0.113.7',
    '10.0.0.7',
    '192.168.1.21',
    '169.253.255.255',
    '[2001:db8::7]',
    '[64:ff9b::cb00:7107]',
  ];
  for (const host of [...hosts, ...addresses]) expect(why(host), host).toBeNull();
});

test('a name stays closed if any of its addresses would, unless the policy lists that address and port', () => {
  expect(why('a.example', '203.0.113.7')).toBeNull();
  expect(why('a.example', '203.0.113.7', '169.254.169.254')).toBe('it resolves to a link-local address');
  expect(why('a.example', 'fe80::1%eth0')).toBe('it resolves to a link-local address');
  expect(why('a.example', '198.51.100.9')).toBe('it resolves to a denied address');
  expect(why('a.example:5432', '127.0.0.1')).toBeNull();
  expect(why('a.example:5433', '127.0.0.1')).toBe('it resolves to a loopback address');
});
