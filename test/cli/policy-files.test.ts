// `policy check` and `policy render`, on the built program and with no server.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { CHECKOUT, lockstep, scratch } from '../support/programs.js';

const folder = scratch();
afterAll(() => folder.remove());

const policy = (...args) => lockstep(['policy', ...args], { cwd: folder.path });
function write(file, content) {
  const path = join(folder.path, file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return file;
}

describe('the ready policies', () => {
  const ready = join(CHECKOUT, 'policies');

  it('pass a strict check', async () => {
    const { code, stdout } = await policy('check', '--strict', ready);
    expect(stdout).toContain('4 policies passed');
    expect(code).toBe(0);
  });

  it.each(['baseline', 'engineering', 'contractors', 'ci'])(
    '%s renders with all four locks, its parent found beside it',
    async (name) => {
      const { json } = await policy('render', join(ready, `${name}.yaml`));
      expect(json).toMatchObject({
        requiredMinimumVersion: '2.1.285',
        sandbox: {
          enabled: true,
          failIfUnavailable: true,
          allowManagedExcludedCommandsOnly: true,
          network: { allowManagedDomainsOnly: true },
          filesystem: { allowManagedReadPathsOnly: true },
        },
      });
      expect(json.sandbox.credentials.files).toContainEqual({ path: '~/.kube', mode: 'deny' });
      expect(json.permissions.deny).toContain('Read(~/.kube/**)');
      expect(json.sandbox.network.allowedDomains.includes('github.com')).toBe(name === 'engineering');
    },
  );

  it('render the same from a copy saved by PowerShell', async () => {
    const file = join(ready, 'baseline.yaml');
    const text = `\ufeff${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`;
    const copy = await policy('render', write('copy.yml', Buffer.from(text, 'utf16le')));
    expect(copy).toMatchObject({ code: 0, stdout: (await policy('render', file)).stdout });
  });

  it('explain what hardening adds', async () => {
    const { stdout } = await policy('render', '--explain', join(ready, 'baseline.yaml'));
    expect(stdout).toMatch(
      /permissions\.deny \+= "Read\(~\/\.kube\/\*\*\)"\n.*Read tool.*\n.*denyRead: "~\/\.kube"/,
    );
  });
});

describe('a bad policy', () => {
  const bad = write(
    'bad, one.yaml',
    'settings:\n  sandbox:\n    network:\n      allowedDomains: a.example\n',
  );

  it('gets its file, line, key and cause', async () => {
    const { code, json } = await policy('check', '--json', bad);
    expect([code, json.ok]).toEqual([1, false]);
    expect(json.problems).toContainEqual(
      expect.objectContaining({
        severity: 'error',
        code: 'wrong-type',
        file: bad,
        line: 4,
        path: 'settings.sandbox.network.allowedDomains',
      }),
    );
  });

  it('is annotated for GitHub', async () => {
    const { stdout } = await policy('check', '--format', 'github', bad);
    expect(stdout).toMatch(
      /^::error file=bad%2C one\.yaml,line=4,col=7,title=wrong-type::.*a list of domains/m,
    );
  });

  it('renders nothing', async () => {
    expect(await policy('render', bad)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(`${bad}:4:7`),
    });
  });

  it('cannot drive the terminal', async () => {
    const { stdout } = await policy('check', write('escape.json', '{"sandbox": {"\\u001b[2J": 1}}'));
    expect(stdout).toContain('\\u001b[2J');
    expect(stdout).not.toContain('\u001b');
  });
});

it('fails on a warning only under --strict', async () => {
  const loose = write('loose.json', '{"sandbox": {"enabled": true, "excludedCommands": ["git *"]}}');
  expect((await policy('check', loose)).code).toBe(0);
  expect((await policy('check', '--strict', loose)).code).toBe(1);
});

it('names a missing path, a folder with no policy, and a file that never ends', async () => {
  write('empty/README.md', '');
  const { code, json } = await policy('check', '--json', 'absent.yaml', 'empty', '/dev/zero');
  expect(code).toBe(1);
  expect(json.problems.map((problem) => problem.code)).toEqual(['unreadable', 'no-policies', 'too-large']);
});

it('finds a parent by its name, whatever else is in the folder', async () => {
  write('team/00-first.yaml', 'name: base\nsettings: { model: one }');
  write('team/torn.json', '{');
  const child = write('team/child.yaml', 'extends: base\nmatch: { team: a }\nsettings: {}');
  expect((await policy('render', child)).json).toEqual({ model: 'one' });
  expect((await policy('check', 'team')).code).toBe(1);
});

it('takes --name for one file only', async () => {
  const [one, two] = [write('one.json', '{}'), write('two.json', '{}')];
  expect((await policy('render', '--explain', '--json', '--name', 'fleet', one)).json.name).toBe('fleet');
  expect((await policy('check', '--name', 'fleet', one, two)).code).toBe(2);
});
