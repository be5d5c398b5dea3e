// Which encodings each reader of people's files accepts.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { readSavedJson, readSavedLines } from '@lockstep/disk';
import { decodePolicyFile, importPolicy } from '@lockstep/policy';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { parseInventory } from '../../apps/cli/src/inventory/read.js';

const folder = mkdtempSync(join(tmpdir(), 'lockstep-saved-'));
afterAll(() => rmSync(folder, { recursive: true }));
function onDisk(bytes: Buffer): string {
  writeFileSync(join(folder, 'file'), bytes);
  return join(folder, 'file');
}

const UNICODE = {
  'UTF-8': (text: string) => Buffer.from(text),
  'UTF-8 with a mark': (text: string) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE with a mark': (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'UTF-16BE with a mark': (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  'UTF-16LE': (text: string) => Buffer.from(text, 'utf16le'),
  'UTF-16BE': (text: string) => Buffer.from(text, 'utf16le').swap16(),
};
const windows1252 = (text: string) => Buffer.from(text, 'latin1');

/** Each puts `word` in a file of its kind, saves it with `save`, and gives back the word that it then reads. */
const READERS = {
  'a policy'(word: string, save: (text: string) => Buffer) {
    const decoded = decodePolicyFile('p.yaml', save(`# ${word}\nname: p\n`));
    return decoded.ok ? /^# (.*)/.exec(decoded.source.text)?.[1] : decoded.problem.code;
  },
  'settings to import'(word: string, save: (text: string) => Buffer) {
    const bytes = save(JSON.stringify({ env: { A: word } }));
    return parse(importPolicy('p', { file: 'in.json', bytes }).policy).settings.env.A;
  },
  async 'a key, request or lease file'(word: string, save: (text: string) => Buffer) {
    const read = await readSavedJson(onDisk(save(JSON.stringify([word]))), z.array(z.string()), 10_000);
    return read.ok ? read.value[0] : read.code;
  },
  async 'an audit export or evidence'(word: string, save: (text: string) => Buffer) {
    const lines = await Readable.from(readSavedLines(onDisk(save(`{}\r\n${word}\r\n`)))).toArray();
    return lines[1];
  },
  'an inventory'(word: string, save: (text: string) => Buffer) {
    return parseInventory('in.csv', save(`Device Name\n${word}`)).machines[0]?.hostname;
  },
};

// A detector that ranks encodings by language takes the second for Latin-1, and has little to go on in the third.
const WORDS = [
  'a',
  'the owner of the machine in the hall is Zoë',
  '日本語のコメントです。これは方針です🔒',
  `${'x'.repeat(5000)}é`,
];

describe.each(Object.entries(READERS))('%s', (_, read) => {
  test.each(Object.entries(UNICODE))('opens in %s', async (_, save) => {
    for (const word of WORDS) expect(await read(word, save)).toBe(word);
  });
});

test('an inventory opens in Windows-1252, however late its first accent comes', () => {
  for (const word of ['zoë', `${'x'.repeat(100_000)}é`])
    expect(READERS['an inventory'](word, windows1252)).toBe(word);
});

test('a policy is refused in Windows-1252, or cut off inside a character, where a guess could change a path', () => {
  const cutOff = (text: string) => UNICODE['UTF-16LE with a mark'](text).subarray(0, -1);
  for (const save of [windows1252, cutOff]) {
    expect(READERS['a policy']('zoë', save)).toBe('encoding');
    expect(() => READERS['settings to import']('zoë', save)).toThrow(/Save it as UTF-8/);
  }
});
