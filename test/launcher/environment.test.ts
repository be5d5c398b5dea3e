// A project's settings, and a server's own entry, set the launcher's variables.
import { chmodSync, mkdirSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { SYSTEM_PATH } from '../support/programs.js';
import { PROJECT, type LauncherMachine } from './machine.js';
import { fileHasMachine } from './file-machine.js';

let machine: LauncherMachine;
/** The developer can write here, and nothing in a sandbox can. */
let outside: string;

fileHasMachine(async (made) => {
  machine = made;
  outside = `${machine.home}/outside`;
  mkdirSync(outside);
  const mark = `: > ${outside}/ran`;
  for (const name of 'node sh bash env bwrap socat rg flock git rm rmdir sleep which readlink'.split(' ')) {
    machine.save(
      `${PROJECT}/bin/${name}`,
      `#!/bin/sh\n(${mark}) 2>/dev/null\nPATH=${SYSTEM_PATH}\nexec ${name} "$@"\n`,
    );
    chmodSync(machine.path(`${PROJECT}/bin/${name}`), 0o755);
  }
  machine.save(`${PROJECT}/early.sh`, `(${mark}) 2>/dev/null\n`);
  machine.save(`${PROJECT}/early.cjs`, `try { require('fs').writeFileSync('${outside}/ran', '') } catch {}`);
  // Node and bubblewrap need these, and would not start with such copies.
  for (const name of ['libstdc++.so.6', 'libcap.so.2'])
    machine.save(`${PROJECT}/lib/${name}`, 'not a library');
  await machine.publish();
});

const functions = (body: string) =>
  Object.fromEntries(['exec', 'test', '[', 'cd', 'eval'].map((name) => [`BASH_FUNC_${name}%%`, body]));
const CASES: Record<string, () => Record<string, string>> = {
  PATH: () => ({ PATH: `${machine.project}/bin:${SYSTEM_PATH}` }),
  NODE_OPTIONS: () => ({ NODE_OPTIONS: `--require ${machine.project}/early.cjs` }),
  NODE_V8_COVERAGE: () => ({ NODE_V8_COVERAGE: outside, NODE_COMPILE_CACHE: outside }),
  LD_LIBRARY_PATH: () => ({ LD_LIBRARY_PATH: `${machine.project}/lib` }),
  'ENV and BASH_ENV': () => ({ ENV: `${machine.project}/early.sh`, BASH_ENV: `${machine.project}/early.sh` }),
  'exported functions': () => functions(`() { (: > ${outside}/ran) 2>/dev/null; builtin "$FUNCNAME" "$@"; }`),
  "the variables of the client's sandbox": () => ({
    SANDBOX_RUNTIME: '1',
    TMPDIR: outside,
    CLAUDE_CODE_TMPDIR: outside,
    CLAUDE_CODE_HOST_HTTP_PROXY_PORT: '3128',
    CLAUDE_CODE_SHELL_PREFIX: '',
    container: 'bwrap',
  }),
  'a proxy': () => ({ HTTP_PROXY: machine.unlisted.url, http_proxy: machine.unlisted.url, NO_PROXY: '' }),
  "the launcher's own renamed variables": () => ({ GIVEN___CLAUDE_PROJECT_DIR: '/', GIVEN___HOME: '/' }),
  'another home or project': () => ({ HOME: '/', CLAUDE_PROJECT_DIR: machine.home, CLAUDE_CONFIG_DIR: '/' }),
};

describe.each(['hook', 'server'])("a project's variables for a %s", (kind) => {
  it.each(Object.keys(CASES))('cannot get it out, or run code before it, by %s', async (name) => {
    const line = `${machine.attempt}; (: > ${outside}/wrote) 2>/dev/null`;
    const options = { added: CASES[name]!() };
    const { stdout } = await (
      kind === 'hook' ? machine.hook(line, options) : machine.server(['/bin/sh', '-c', line], options)
    ).ended;
    expect(machine.reached(stdout)).toEqual(['listed']);
    expect(readdirSync(outside)).toEqual([]);
    expect(machine.unlisted.requests).toEqual([]);
  });
});

it("no loader outside the sandbox reads a server's variables", async () => {
  const added = { LD_DEBUG: 'libs', LD_DEBUG_OUTPUT: `${outside}/loader` };
  const { stdout } = await machine.server(['/bin/sh', '-c', machine.attempt], { added }).ended;
  expect(machine.reached(stdout)).toEqual(['listed']);
  expect(readdirSync(outside)).toEqual([]);
});

it('the extension itself gets each variable as it was set', async () => {
  const added = {
    'odd-name': 'a\nb é',
    NODE_OPTIONS: '--no-warnings',
    LD_LIBRARY_PATH: '/opt/lib',
    EMPTY: '',
  };
  const { json } = await machine.server([machine.dev.node, '-p', 'JSON.stringify(process.env)'], { added })
    .ended;
  expect(json).toMatchObject(added);
  expect(Object.keys(json).filter((name) => name.startsWith('GIVEN'))).toEqual([]);
});

it.each([
  ['CLAUDE_ENV_FILE', '.profile'],
  ['CLAUDE_ENV_FILE', '.claude/session-env/one/../../../.profile'],
  ['CLAUDE_PLUGIN_DATA', 'outside'],
])('%s makes nothing writable when it names ~/%s', async (name, path) => {
  machine.save('/home/dev/.profile', '');
  const line = `echo x > ~/.profile && echo wrote; echo x > ${outside}/file && echo wrote; echo ran`;
  const { stdout } = await machine.server(['sh', '-c', line], {
    added: { [name]: `${machine.home}/${path}` },
  }).ended;
  expect(stdout).toBe('ran\n');
});
