import { policyRoutes } from '@lockstep/protocol';
import { digestOf, verifyRevision } from '@lockstep/trust';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { actionsOn, auditOf, history, outcome, policy, publish, times } from '../admin.fixture.js';
import { enrolled } from '../device.fixture.js';

export function policyCases(server: () => TestServer) {
  const show = (name: string, revision?: number) =>
    server().client.call(policyRoutes.show, { params: { name }, query: { revision } });
  const remove = (name: string) => server().client.call(policyRoutes.delete, { params: { name } });
  const rollback = (name: string, revision: number, base?: number) =>
    server().client.call(policyRoutes.rollback, { params: { name }, body: { revision, base } });
  const domainsOf = async (name: string) =>
    ((await show(name)).content.settings as any).sandbox.network.allowedDomains;

  test('a revision is signed, listed and audited with its digests', async () => {
    const device = await enrolled(server(), { team: 'signed' });
    const [first] = await publish(server(), policy('signed'));
    const [second] = await publish(server(), policy('signed', 'two.example.com'));
    expect([first, second]).toMatchObject([
      { revision: 1, outcome: 'created' },
      { revision: 2, outcome: 'updated' },
    ]);

    const shown = await show('signed', 1);
    expect(digestOf(shown.content)).toBe(first!.digest);
    expect(await verifyRevision(shown.signed, device.trust.keys.keySet, first!)).toMatchObject({
      ok: true,
      value: { revision: 1, author: 'admin' },
    });
    expect(await server().client.call(policyRoutes.list, {})).toContainEqual(
      expect.objectContaining({ name: 'signed', revision: 2, match: { team: 'signed' }, devices: 1 }),
    );
    expect(await auditOf(server(), 'signed')).toMatchObject([
      { actor: 'admin', action: 'policy.published', details: { before: null, after: first!.digest } },
      { details: { before: first!.digest, after: second!.digest } },
    ]);
  });

  test('unchanged content makes no revision, but its text is what a later parent joins with', async () => {
    await publish(
      server(),
      policy('kept-parent', 'a.example.com'),
      policy('kept', 'a.example.com', { extends: 'kept-parent' }),
    );
    const header = { extends: 'kept-parent', replace: ['sandbox.network.allowedDomains'] };
    const edited = policy('kept', 'a.example.com', header);
    expect(await publish(server(), edited)).toMatchObject([{ revision: 1, outcome: 'unchanged' }]);
    expect(await history(server(), 'kept')).toHaveLength(1);
    expect((await show('kept')).source.text).toBe(edited.text);
    expect((await auditOf(server(), 'kept')).at(-1)).toMatchObject({
      action: 'policy.republished',
      details: { sourceChanged: true },
    });

    expect(await publish(server(), policy('kept-parent', 'b.example.com'))).toHaveLength(1);
    expect(await domainsOf('kept')).toEqual(['a.example.com']);
  });

  test("a parent's change reaches its descendants, and a rollback joins today's parent", async () => {
    await publish(
      server(),
      policy('child', 'c1.example.com', { extends: 'parent' }),
      policy('parent', 'p1.example.com'),
    );
    await publish(server(), policy('child', 'c2.example.com', { extends: 'parent' }));
    expect(await publish(server(), policy('parent', 'p2.example.com'))).toMatchObject([
      { name: 'parent', outcome: 'updated' },
      { name: 'child', revision: 3, outcome: 'inherited' },
    ]);
    expect(await outcome(rollback('child', 1, 2))).toBe('409 stale-base');
    expect(await outcome(rollback('child', 9))).toBe('404 not-found');
    await rollback('child', 1, 3);
    expect((await domainsOf('child')).sort()).toEqual(['c1.example.com', 'p2.example.com']);
    expect(await history(server(), 'child')).toMatchObject([
      { cause: 'publish' },
      { cause: 'publish' },
      { cause: 'parent' },
      { revision: 4, cause: 'rollback', restored: 1 },
    ]);
  });

  test('history outlasts deletion, and numbering goes on when the name returns', async () => {
    await publish(server(), policy('elder'), policy('gone', 'a.example.com', { extends: 'elder' }));
    expect(await outcome(remove('elder'))).toBe('409 has-children');
    await remove('gone');
    expect(await outcome(remove('gone'))).toBe('404 not-found');
    expect(await outcome(show('gone'))).toBe('404 not-found');
    expect(await show('gone', 1)).toMatchObject({ revision: 1 });
    expect(await publish(server(), { ...policy('gone'), base: 0 })).toMatchObject([
      { revision: 2, outcome: 'created' },
    ]);
    expect(await actionsOn(server(), 'gone')).toEqual([
      'policy.published',
      'policy.deleted',
      'policy.published',
    ]);
    expect(await outcome(remove('elder'))).toBe('ok');
  });

  test('of concurrent publishes from one base, one wins; a stale one publishes none of its batch', async () => {
    await publish(server(), policy('raced'));
    const outcomes = await times(8, (n) =>
      outcome(publish(server(), { ...policy('raced', `d${n}.example.com`), base: 1 })),
    );
    expect(outcomes.sort()).toEqual([...Array(7).fill('409 stale-base'), 'ok']);
    expect(await outcome(publish(server(), policy('bystander'), { ...policy('raced'), base: 1 }))).toBe(
      '409 stale-base',
    );
    expect(await outcome(history(server(), 'bystander'))).toBe('404 not-found');
  });

  test('concurrent publishes of a parent and its child lose no update', async () => {
    const child = (domain: string) => policy('joined', domain, { extends: 'joiner' });
    await publish(server(), policy('joiner'), child('c.example.com'));
    await times(10, (n) =>
      publish(server(), n % 2 ? child(`c${n}.example.com`) : policy('joiner', `p${n}.example.com`)),
    );
    expect((await history(server(), 'joined')).map(({ revision }) => revision)).toEqual([
      1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11,
    ]);
    const own = JSON.parse((await show('joined')).source.text).settings.sandbox.network.allowedDomains;
    expect((await domainsOf('joined')).sort()).toEqual([...own, ...(await domainsOf('joiner'))]);
  });

  test('a bad policy gets its file, line, key and cause', async () => {
    const text = 'name: bad\nsettings:\n  sandbox:\n    enabled: 7\n';
    const error = await publish(server(), { file: 'bad.yaml', text }).catch((caught) => caught);
    expect(error).toMatchObject({ code: 'invalid-policy', message: expect.stringContaining('bad.yaml:4') });
    expect(error.details.problems).toContainEqual(
      expect.objectContaining({
        severity: 'error',
        file: 'bad.yaml',
        line: 4,
        path: 'settings.sandbox.enabled',
      }),
    );
  });

  const list = (count: number, each: (n: number) => string) =>
    Array.from({ length: count }, (_, n) => each(n));
  const bare = (sandbox: object) => JSON.stringify({ sandbox });
  test.each([
    ['over 1 MiB', `${policy('big').text}${' '.repeat(1024 * 1024)}`],
    ['over 10,000 domains', bare({ network: { allowedDomains: list(10_001, (n) => `d${n}.example.com`) } })],
    ['over 1,000 paths', bare({ filesystem: { denyRead: list(1001, (n) => `/p${n}`) } })],
    ['over 32 levels', `${'{"a":'.repeat(5000)}1${'}'.repeat(5000)}`],
    ['with a missing parent', policy('orphan', 'a.example.com', { extends: 'absent' }).text],
    ['that ties with another', policy('twin', 'a.example.com', { match: { team: 'sound' } }).text],
    ['with a policyHelper', '{"policyHelper":{"path":"/bin/true"}}'],
    ['of NUL bytes', '\0\0\0'],
  ])('a policy %s stores nothing, not even the sound one beside it', async (_, text) => {
    const before = await auditOf(server());
    expect(await outcome(publish(server(), policy('sound'), { file: 'refused.json', text }))).toBe(
      '422 invalid-policy',
    );
    expect(await outcome(history(server(), 'sound'))).toBe('404 not-found');
    expect(await auditOf(server())).toEqual(before);
  });

  test.each(['\0', '\ud800'])(
    'the character %j anywhere in an upload is kept or refused, never a fault',
    async (odd) => {
      const { text } = policy('odd');
      const uploads = [
        { file: `odd${odd}.json`, text },
        { file: 'odd.json', text: '{}', name: odd },
        { file: 'odd.yaml', text: `# ${odd}\n${text}` },
        policy('odd', 'a.example.com', { match: { team: odd } }),
        {
          file: 'odd.json',
          text: JSON.stringify({ match: { team: 'odd' }, settings: { env: { A: odd, [odd]: 'b' } } }),
        },
      ];
      for (const upload of uploads)
        expect(await outcome(publish(server(), upload))).toMatch(/^(ok|422 invalid-policy)$/);
      const shown = await show('odd');
      expect(digestOf(shown.content)).toBe(shown.digest);
    },
  );
}
