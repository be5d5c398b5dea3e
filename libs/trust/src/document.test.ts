import { KeyObject, sign } from 'node:crypto';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { accept, openDocument, signDocument } from './document.js';
import { generateKey, signerFor } from './keys.js';

const NOTE = { name: 'note', typ: 'note+jws', maxBytes: 1000, schema: z.object({ text: z.string() }) };
const signer = await signerFor(await generateKey());
const text = 'café 🔒';
const payload = Buffer.from(JSON.stringify({ format: 1, requires: [], text }));
const header = { alg: 'EdDSA', typ: NOTE.typ, kid: signer.id };
const jws = await signDocument(NOTE, { text }, signer);

async function read(given: string, key = signer.publicKey) {
  const opened = await openDocument(NOTE, given, () => accept(key));
  return opened.ok ? opened.value.payload.text : opened.code;
}

/** RFC 7515 spelled out on `node:crypto`, which is how the released programs sign. */
function signedWith(more: object, body = payload.toString('base64url')) {
  const input = `${Buffer.from(JSON.stringify({ ...header, ...more })).toString('base64url')}.${body}`;
  return `${input}.${sign(null, Buffer.from(input), KeyObject.from(signer.key)).toString('base64url')}`;
}

test('a document is byte for byte what a signer without jose writes', async () => {
  expect(jws).toBe(signedWith({}));
  expect(await read(jws)).toBe(text);
});

test('a signature has one spelling, though its last character has spare bits', async () => {
  const respelt = jws.slice(0, -1) + String.fromCharCode(jws.charCodeAt(jws.length - 1) + 1);
  const bytes = (document: string) => Buffer.from(document.split('.')[2]!, 'base64url');
  expect(bytes(respelt)).toEqual(bytes(jws));
  for (const other of [respelt, `${jws}==`, `${jws}\n`]) expect(await read(other)).toBe('bad-signature');
});

test('no changed, added or dropped character passes, nor another key', async () => {
  for (let at = 0; at <= jws.length; at++) {
    const [before, after] = [jws.slice(0, at), jws.slice(at + 1)];
    // The last has the same low byte, which is all that Latin-1 would keep of it.
    const others = [
      '',
      'A',
      '.',
      `${jws[at]}=`,
      `\n${jws[at]}`,
      String.fromCharCode(jws.charCodeAt(at) + 256),
    ];
    for (const changed of others.map((other) => before + other + after)) {
      expect((await read(changed)) === text).toBe(changed === jws);
    }
  }
  expect(await read(jws, (await signerFor(await generateKey())).publicKey)).toBe('bad-signature');
});

test('a critical extension is refused, though the signature is good', async () => {
  expect(await read(signedWith({ extra: 1 }))).toBe(text);
  expect(await read(signedWith({ extra: 1, crit: ['extra'] }))).toBe('bad-signature');
  const unencoded = JSON.stringify({ format: 1, requires: [], text: 'plain' });
  expect(await read(signedWith({ b64: false, crit: ['b64'] }, unencoded))).toBe('bad-signature');
});
