// `policy diff`, `import` and `schema`, and the files for an MDM, on the built program and with no server.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { CHECKOUT, lockstep, scratch } from '../support/programs.js';

const folder = scratch();
afterAll(() => folder.remove());
const policy = (...args) => lockstep(['policy', ...args], { cwd: folder.path });
const save = (file, content) => writeFileSync(join(folder.path, file), content);
const hosts = (...allowedDomains) => ({ sandbox: { enabled: true, network: { allowedDomains } } });

it('diff answers with exit 0 even when the change widens, and refuses a faulty file', async () => {
  save('old.json', JSON.stringify(hosts('a.test')));
  save('new.json', JSON.stringify(hosts('a.test', 'b.test')));
  const shown = await policy('diff', 'old.json', 'new.json');
  expect(shown).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('connect b.test:443: blocked → allowed'),
  });
  expect((await policy('diff', 'new.json', 'old.json', '--json')).json.verdict).toBe('tightens');
  expect(await policy('diff', 'old.json', 'gone.json', '--json')).toMatchObject({
    code: 1,
    json: { error: { code: 'invalid-policy' } },
  });
});

it('diff folds what hardening tightens, and nothing that widens', async () => {
  for (const hardening of ['standard', 'strict'])
    save(`${hardening}.json`, JSON.stringify({ name: 'team', hardening, settings: hosts('a.test') }));
  const tighter = await policy('diff', 'standard.json', 'strict.json');
  expect(tighter.stdout).toMatch(/\d+ changes by hardening.*\n.*allowManagedHooksOnly, /);
  expect(tighter.stdout).not.toContain('[hardening]');
  const wider = await policy('diff', 'strict.json', 'standard.json');
  expect(wider.stdout).toMatch(/widens +allowManagedHooksOnly/);
  expect(wider.stdout).not.toContain('by hardening');
});

it('check says how the locks would stand', async () => {
  const { json } = await policy('check', '--json', join(CHECKOUT, 'policies/baseline.yaml'));
  expect(json.policies).toMatchObject([
    {
      name: 'baseline',
      locks: { sandbox: { basis: 'observed' }, failIfUnavailable: { basis: 'enforced' } },
      extensions: { confine: true },
    },
  ]);
  expect(json.policies[0].outside.map(({ name }) => name)).toContain('shellStartup');
});

it.each(['mobileconfig', 'plist', 'reg'])(
  'a rendered %s imports back to the same settings',
  async (target) => {
    const env = {
      A: 'say "hi" \\" C:\\new <b> &amp; & ]]> é 日本 😀',
      B: ' two\r\nlines\t',
      C: '',
      D: 'no',
      'E&': '1.10',
    };
    const settings = { ...hosts('*.a.test'), env, cleanupPeriodDays: 7, feedbackSurveyRate: 0.5, hooks: {} };
    save('source.json', JSON.stringify(settings));
    const { stdout, stderr } = await policy('render', 'source.json', '--target', target);
    expect(stderr).toContain('ignores the file that lockstep-agent installs');
    save(`mdm.${target}`, stdout);
    expect(parse((await policy('import', `mdm.${target}`)).stdout).settings).toEqual(settings);
  },
);

it("imports a managed folder in the client's order, names what it skips, and overwrites nothing", async () => {
  mkdirSync(join(folder.path, 'managed/managed-settings.d'), { recursive: true });
  save('managed/managed-settings.json', JSON.stringify(hosts('a.test')));
  for (const name of ['10-a.json', '9-b.json', 'z.json.bak'])
    save(`managed/managed-settings.d/${name}`, JSON.stringify({ model: name }));
  expect((await policy('import', 'managed', '--out', 'team.yaml')).stderr).toContain('z.json.bak: Left out');
  expect((await policy('render', 'team.yaml')).json).toEqual({ ...hosts('a.test'), model: '9-b.json' });
  expect(await policy('import', 'managed', '--out', 'team.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('exists already'),
  });
});

it('the committed schema is current, fits the ready policies and catches a slip', async () => {
  const committed = JSON.parse(readFileSync(join(CHECKOUT, 'docs/policy.schema.json'), 'utf8'));
  expect((await policy('schema')).json, 'Run: lockstep policy schema > docs/policy.schema.json').toEqual(
    committed,
  );
  const schema = z.fromJSONSchema(committed);
  for (const name of readdirSync(join(CHECKOUT, 'policies')))
    expect(
      schema.safeParse(parse(readFileSync(join(CHECKOUT, 'policies', name), 'utf8'))).error,
    ).toBeUndefined();
  expect(schema.safeParse({ settings: { sandbox: { enabled: 'true' } } }).success).toBe(false);
});
