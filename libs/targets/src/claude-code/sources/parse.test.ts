import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseSettingsFile } from './parse.js';

const parse = (text, encoding: BufferEncoding = 'utf8') => parseSettingsFile(Buffer.from(text, encoding));

it('decodes what the client decodes', () => {
  const read = { state: 'read', settings: { a: 'é' } };
  expect(parse('\ufeff{"a":"é"}')).toEqual(read);
  expect(parse('\ufeff{"a":1,\r\n"a":"é"}', 'utf16le')).toEqual(read);
  expect(parse(' \r\n')).toEqual({ state: 'empty' });
  const wrongEncoding = { state: 'invalid', reason: expect.stringContaining('UTF-16LE') };
  expect(parse('{}', 'utf16le')).toMatchObject(wrongEncoding);
  expect(parseSettingsFile(Buffer.from('\ufeff{}', 'utf16le').swap16())).toMatchObject(wrongEncoding);
});

it.each([
  ['{\r\n  "s3cret": 1,\r\n}', 2, 14, 'trailing comma'],
  ['// s3cret\n{}', 1, 1, 'comments'],
  ['{"a": s3cret}', 1, 7, 'not valid JSON'],
  ['{"a": "s3cret', 1, 7, 'not closed'],
  ['\n["s3cret"]', 2, 1, 'object'],
])('places the fault in %j without quoting it', (text, line, column, cause) => {
  expect(parse(text)).toMatchObject({
    state: 'invalid',
    line,
    column,
    reason: expect.stringContaining(cause),
  });
  expect(JSON.stringify(parse(text))).not.toContain('s3cret');
});

it('survives deep nesting, and gives a result that can be serialised', () => {
  const open = `{"a":1,"__proto__":${'['.repeat(200_000)}`;
  expect(parse(open).state).toBe('invalid');
  expect(JSON.parse(JSON.stringify(parse(`${open}${']'.repeat(200_000)}}`)))).toMatchObject({
    settings: { a: 1 },
  });
});

it('answers for any bytes', () => {
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) =>
      ['read', 'empty', 'invalid'].includes(parseSettingsFile(bytes).state),
    ),
    { seed: 1 },
  );
});
