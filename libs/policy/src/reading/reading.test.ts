import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { codes, compile, contentOf, json, locked, yaml } from '../policy.fixture.js';
import { decodePolicyFile } from './decode.js';

const CLEAN = `name: team
match: { team: eng, tier: 2 }
settings:
  env: { B: '1', A: café }
  sandbox:
    enabled: true
    network:
      allowedDomains: [a.example, '*.b.example']
`;
const VALUE = {
  settings: {
    sandbox: { network: { allowedDomains: ['a.example', '*.b.example'] }, enabled: true },
    env: { A: 'café', B: '1' },
  },
  match: { tier: '2', team: 'eng' },
  name: 'team',
};
const JSON_TEXT = json(VALUE).text;

describe('files as people save them', () => {
  it.each([
    ['JSON in another key order', 'x.json', Buffer.from(JSON_TEXT)],
    [
      'comments and trailing commas',
      'x.json',
      Buffer.from(`// why\n${JSON_TEXT.replace('"team"\n', '"team", /* end */\n')}`),
    ],
    ['comment keys', 'x.json', Buffer.from(json({ $schema: 'x', _comment: 'y', ...VALUE }).text)],
    ['JSON with no extension', 'x', Buffer.from(JSON_TEXT)],
    ['CRLF', 'x.yml', Buffer.from(CLEAN.replaceAll('\n', '\r\n'))],
    ['a UTF-8 BOM', 'x.json', Buffer.from(`\ufeff${JSON_TEXT}`)],
    ['UTF-16LE', 'x.yaml', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
    ['UTF-16BE', 'x.yaml', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
    ['UTF-16 with no BOM', 'x.json', Buffer.from(JSON_TEXT, 'utf16le')],
    ['document markers', 'x.yaml', Buffer.from(`---\n${CLEAN}---\n`)],
    ['yes for true', 'x.yaml', Buffer.from(CLEAN.replace('true', 'yes'))],
    [
      'a merge key',
      'x.yaml',
      Buffer.from(`_comment: &on { enabled: true }\n${CLEAN.replace('enabled: true', '<<: *on')}`),
    ],
  ])('%s gives the same content', (_, file, bytes) => {
    const { source }: any = decodePolicyFile(file, bytes);
    expect(JSON.stringify(contentOf(source))).toBe(JSON.stringify(contentOf(yaml(CLEAN))));
  });

  it('keeps the spelling of values in env', () => {
    const { env } = contentOf(
      yaml('env: { A: 1.10, B: no, C: 2024-01-02, D: 007, E: True, F: 1e3 }'),
    ).settings;
    expect(env).toEqual({ A: '1.10', B: 'no', C: '2024-01-02', D: '007', E: 'True', F: '1e3' });
    expect(contentOf(yaml('{"env": {"A": 1.10}}', 'p.json')).settings.env).toEqual({ A: '1.10' });
  });

  it('reads a lone ~ in a list of paths as the home folder', () => {
    const { sandbox } = contentOf(yaml('sandbox: { filesystem: { denyRead: [~] } }')).settings;
    expect(sandbox.filesystem.denyRead).toEqual(['~']);
  });
});

describe('files with no one meaning', () => {
  it.each([
    ['duplicate-key', 'p.yaml', 'model: a\nmodel: b'],
    ['duplicate-key', 'p.json', '{"model": "a",\n"model": "b"}'],
    ['unquoted-wildcard', 'p.yaml', 'hosts:\n  - *.a.example'],
    ['unquoted-wildcard', 'p.yaml', 'hosts:\n  - *'],
    ['unquoted-wildcard', 'p.yaml', 'a: 1\nloop: &x [*x]'],
    ['curly-quotes', 'p.yaml', 'hosts:\n  - “a.example”'],
    ['curly-quotes', 'p.json', '{\n“model”: "a"}'],
    ['invisible-character', 'p.yaml', 'sandbox:\n\u00a0\u00a0enabled: true'],
    ['forbidden-key', 'p.json', '{"env": {\n"__proto__": "x"}}'],
    ['forbidden-key', 'p.yaml', 'hooks:\n  __proto__: { a: 1 }'],
    ['encoding', 'p.json', '{\n"model": "\\u0000"}'],
    ['encoding', 'p.json', '{\n"model": "\\ud800"}'],
    ['encoding', 'p.yaml', 'a: 1\n# \0'],
    ['bad-number', 'p.yaml', 'a: 1\nb: .inf'],
    ['syntax', 'p.yaml', 'a:\n\tb: 1'],
    ['syntax', 'p.yaml', 'a: 1\n--- { b: 2 }'],
    ['syntax', 'p.json', '{"a": 1\n"b": 2}'],
  ])('%s in %s: %j', (code, file, text) => {
    expect(compile({ file, text })).toMatchObject({
      ok: false,
      policies: [],
      problems: [{ code, file, line: 2 }],
    });
  });

  it('names the line of a byte that is not UTF-8', () => {
    expect(decodePolicyFile('p.yaml', Buffer.from('a: 1\nb: café x', 'latin1'))).toMatchObject({
      problem: { code: 'encoding', line: 2 },
    });
  });

  it.each([
    '*hunter2',
    '!hunter2 x',
    '"hunter2\\q"',
    '|hunter2',
    '[hunter2]',
    'hunter2',
    '“hunter2”',
    '{hunter2',
  ])('never shows the env value %s', (value) => {
    const { problems } = compile(yaml(`env:\n  SERVICE_TOKEN: ${value}\n`));
    expect(problems.some(({ line }) => line >= 2)).toBe(true);
    expect(JSON.stringify(problems)).not.toContain('hunter2');
  });
});

describe('limits', () => {
  const nested = (levels) => `{"a": ${'['.repeat(levels - 1)}1${']'.repeat(levels - 1)}}`;
  const numbered = (amount, each) => Array.from({ length: amount }, (_, index) => each(index));

  it.each(['p.json', 'p.yaml'])('%s may nest 32 levels and no more', (file) => {
    const text = (levels) => (file === 'p.json' ? '' : '# yaml\n') + nested(levels);
    expect(compile({ file, text: text(32) }).ok).toBe(true);
    for (const levels of [33, 200_000])
      expect(codes(compile({ file, text: text(levels) }))).toEqual(['error too-deep']);
  });

  it('refuses more than 1 MiB', () => {
    const text = `model: a\n#${'x'.repeat(1024 * 1024 - 10)}`;
    expect(compile(yaml(text)).ok).toBe(true);
    expect(codes(compile(yaml(`${text}x`)))).toEqual(['error too-large']);
    expect(decodePolicyFile('p.yaml', Buffer.from(`${text}x`)).ok).toBe(false);
  });

  it('gives up on YAML that is all marks', () => {
    expect(codes(compile(yaml(']'.repeat(900_000))))).toEqual(['error syntax']);
    expect(codes(compile(yaml(`a: [${','.repeat(900_000)}]`)))).toEqual(['error too-large']);
  });

  it('refuses an alias bomb', () => {
    const text = numbered(20, (n) => `k${n + 1}: &k${n + 1} [${numbered(9, () => `*k${n}`).join(', ')}]`);
    expect(codes(compile(yaml(['k0: &k0 x', ...text].join('\n'))))).toEqual(['error too-large']);
  });

  it.each([
    ['domains', 10_000, (n) => ({ network: { allowedDomains: numbered(n, (i) => `h${i}.example`) } })],
    ['paths', 1000, (n) => ({ filesystem: { denyRead: numbered(n, (i) => `/srv/p${i}`) } })],
  ])('takes %s up to %i', (what, limit, lists) => {
    expect(codes(compile(json({ settings: locked(lists(limit)) })))).toEqual([]);
    expect(codes(compile(json({ settings: locked(lists(limit + 1)) })))).toEqual([`error too-many-${what}`]);
  });
});

it('answers any damaged file with content or a located error', () => {
  const pieces = fc.constantFrom(
    ...'{}[]:,"\'*&!|>-#~\\\n\t \0'.split(''),
    '',
    'null',
    '<<: ',
    '? ',
    '1',
    '\ud800',
  );
  const edits = fc.array(fc.tuple(fc.nat(400), fc.nat(12), pieces), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(yaml(CLEAN), json(VALUE)), edits, ({ file, text }, changes) => {
      const damaged = changes.reduce((all, [at, cut, piece]) => {
        const start = at % (all.length + 1);
        return all.slice(0, start) + piece + all.slice(start + cut);
      }, text);
      const { ok, problems, policies } = compile({ file, text: damaged });
      return ok
        ? policies.length === 1
        : problems.some(({ severity, line }) => severity === 'error' && line >= 1);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
