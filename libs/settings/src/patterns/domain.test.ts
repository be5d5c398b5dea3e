import { matchesDomainPatternWithPort } from '@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DomainIndex, coversDomain, matchesEndpoint, parseDomainPattern, parseEndpoint } from './domain.js';

const name = fc
  .array(fc.constantFrom('a', 'B', 'ab'), { minLength: 1, maxLength: 3 })
  .map((labels) => labels.join('.'));
const host = fc.oneof(name, name, name, fc.constantFrom('127.0.0.1', '[::1]'));
const pattern = fc
  .tuple(
    fc.oneof(
      host,
      name.map((parent) => `*.${parent}`),
      fc.constantFrom('*', '*.0.0.1', '[0:0::1]'),
    ),
    fc.constantFrom('', ':80', ':443'),
  )
  .map((parts) => parts.join(''));
const endpoint = fc
  .tuple(host, fc.constantFrom(80, 443))
  .map(([at, port]) => parseEndpoint(`${at}:${port}`)!);
const seeded = { seed: 1, numRuns: 2000 };

it("matches as the sandbox runtime's own matcher does", () => {
  fc.assert(
    fc.property(pattern, endpoint, (text, to) => {
      expect(matchesEndpoint(parseDomainPattern(text)!, to)).toBe(
        matchesDomainPatternWithPort(to.host, to.port, text),
      );
    }),
    seeded,
  );
});

it('covers a pattern only when it matches all that the pattern does, and the index agrees', () => {
  fc.assert(
    fc.property(pattern, pattern, endpoint, (a, b, to) => {
      const [outer, inner] = [parseDomainPattern(a)!, parseDomainPattern(b)!];
      const index = new DomainIndex();
      index.add(outer, a);
      expect(index.covering(inner)).toEqual(coversDomain(outer, inner) ? [a] : []);
      return !coversDomain(outer, inner) || !matchesEndpoint(inner, to) || matchesEndpoint(outer, to);
    }),
    seeded,
  );
});

it.each([
  'https://a.test',
  'a.test ',
  'a.test.',
  'a..test',
  'a*.test',
  'a.test,b.test',
  '10.0.0.0/8',
  'bücher.test',
  'a.test:0',
  '::1',
  '',
])('finds that %j matches nothing', (text) => expect(parseDomainPattern(text)).toBeNull());

it('reads a target as the proxy would', () => {
  expect(parseEndpoint('Bücher.Test.')).toEqual({ host: 'xn--bcher-kva.test', port: 443 });
  expect(parseEndpoint('127.1:80')).toEqual({ host: '127.0.0.1', port: 80 });
  expect(parseEndpoint('a.test@b.test')).toBeNull();
});
