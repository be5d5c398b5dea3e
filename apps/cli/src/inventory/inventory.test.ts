import { expect, test } from 'vitest';
import { parseInventory } from './read.js';
import { reconcile } from './reconcile.js';

const read = (text: string | Buffer) => parseInventory('mdm.csv', Buffer.from(text));
const ROWS = 'Device name,Serial number,Primary user UPN\r\nzoë,C02A,z@example.com\r\n';

test.each<[string, string | Buffer, number]>([
  ['Intune', ROWS, 2],
  ['Jamf', 'Computer Name,Username,Email Address,Serial Number\nzoë,z,z@example.com,C02A', 2],
  [
    'Kandji',
    '"Serial Number", "Device Name", "Model", "Device User"\n"C02A", "zoë", "Air, 13""", "z@example.com"',
    2,
  ],
  ['a row of totals', `${ROWS}Total,1,`, 2],
  ['a BOM', `\uFEFF${ROWS}`, 2],
  ['UTF-16 with tabs', Buffer.from(`\uFEFF${ROWS.replaceAll(',', '\t')}`, 'utf16le'), 2],
  ['big-endian UTF-16', Buffer.from(`\uFEFF${ROWS}`, 'utf16le').swap16(), 2],
  ['Windows-1252', Buffer.from(ROWS, 'latin1'), 2],
  [
    'sep=, a title and blank rows',
    `sep=;\nAll "Macs, by serial number;;\n\n${ROWS.replaceAll(',', ';')};;\n\n`,
    5,
  ],
])('reads %s', (_, text, line) => {
  expect(read(text).machines).toEqual([{ line, hostname: 'zoë', serial: 'C02A', owner: 'z@example.com' }]);
});

test.each([
  ['a,b\n1,2', 'Serial Number'],
  ['PK\x03\x04', 'Save it as CSV'],
  ['Serial Number\n', 'no machine'],
  [`${ROWS}a,b,c,d`, 'line 3 has more cells'],
  [`${ROWS}"a,b,c`, 'Quote Not Closed'],
])('refuses %j', (text, why) => {
  expect(() => read(text)).toThrow(why);
});

test('a serial number decides, and a name only where there is none to compare', () => {
  const device = (hostname: string, serial: string | null, more = {}) => ({
    id: hostname,
    hostname,
    serial,
    enrolledAt: '2026-01-01T00:00:00.000Z',
    revokedAt: null,
    retiredAt: null,
    ...more,
  });
  const roster = [
    device('a', 'C02A'),
    device('b', '00123'),
    device('c', '00456'),
    device('rounded.example.com', '123456789012'),
    device('wsl', null),
    device('twin', null),
    device('namesake', 'OTHER'),
    device('gone', 'OLD', { revokedAt: '2026-02-01T00:00:00.000Z' }),
    device('new', 'NEW', { enrolledAt: '2026-04-01T00:00:00.000Z' }),
  ];
  const rows =
    'renamed, c02a |again,C02A|x,123|y,="00456"|Rounded,1.23457E+11|lost,1.23457E+11|WSL,W1|twin,T1|twin,T2|namesake,N1|gone,OLD|new,NEW|vm,Default string';
  const { missing, ...counts } = reconcile(
    read(`Name,Serial\n${rows.replaceAll('|', '\n')}`),
    roster,
    '2026-03-01T00:00:00.000Z',
  );
  expect(counts).toMatchObject({ machines: 12, enrolled: 5, enrolledByName: 2, devicesNotListed: 1 });
  expect(missing.map(({ hostname, status }) => `${hostname} ${status}`)).toEqual([
    'lost undetermined',
    'twin undetermined',
    'twin undetermined',
    'namesake never-enrolled',
    'gone no-longer-enrolled',
    'new enrolled-later',
    'vm never-enrolled',
  ]);
});
