import { expect, test } from 'vitest';
import { listProcesses, type ClientPlace } from '../host/processes.js';
import { accountClients } from './claude-code/clients.js';
import { DEV, HOME, listed, machineWith, type Tree } from './clients.fixture.js';
import { accountCodexClients } from './codex/clients.js';
import { findClientPlaces } from './running-clients.js';

const TOOLS = '~/tools/node_modules/@anthropic-ai/claude-code';
const OLD = {
  [`${TOOLS}/package.json`]: { name: '@anthropic-ai/claude-code', version: '2.0.77' },
  [`${TOOLS}/cli.js`]: '',
  '~/tools/node_modules/.bin/claude': '-> ../@anthropic-ai/claude-code/cli.js',
  '/usr/bin/node': '',
};

function running(pid: number, exe: string, words: string[] = [], { uid = DEV.uid, env = '' } = {}): Tree {
  return {
    [`/proc/${pid}/status`]: `Name:\tx\nUid:\t${uid}\t${uid}\t${uid}\t${uid}\n`,
    [`/proc/${pid}/stat`]: `${pid} (x) S${' 0'.repeat(18)} 500 0`,
    [`/proc/${pid}/exe`]: `-> ${exe}`,
    [`/proc/${pid}/cwd`]: '-> ~',
    [`/proc/${pid}/cmdline`]: words.join('\0'),
    [`/proc/${pid}/environ`]: env,
  };
}

/** Each `scan` remembers what the last found. */
function scanned(tree: Tree) {
  const machine = machineWith(tree);
  let places: ClientPlace[] = [];
  const scan = (sessions: { configuration: string }[] = []) => {
    const files = machine.files();
    places = JSON.parse(
      JSON.stringify(findClientPlaces(files, DEV, listProcesses(machine.root), places, sessions)),
    );
    expect(JSON.stringify(places)).not.toContain('secret');
    return listed([...accountClients(files, HOME, places), ...accountCodexClients(files, HOME, places)]);
  };
  return { ...machine, scan };
}

test.each<[string, Tree]>([
  [
    'its command line',
    running(7, '/usr/bin/node', ['node', '--no-warnings', 'tools/node_modules/.bin/claude', '-p', 'secret']),
  ],
  [
    "the shell's record, once its title has replaced that",
    running(7, '/usr/bin/node', ['claude', '', ''], {
      env: `_=${HOME}/tools/node_modules/.bin/claude\0K=secret`,
    }),
  ],
  ['a search of the home', running(7, '/usr/bin/node', ['claude', '', ''], { env: '_=/usr/bin/node' })],
])('an old client under Node is found by %s, and counts until it is deleted', (_, process) => {
  const machine = scanned(OLD);
  expect(machine.scan()).toEqual([]);
  machine.write(process);
  expect(machine.scan()).toEqual([`2.0.77 ${TOOLS} running`]);
  machine.remove('/proc/7');
  expect(machine.scan()).toEqual([`2.0.77 ${TOOLS}`]);
  machine.remove('~/tools');
  expect(machine.scan()).toEqual([]);
});

test('a client under Node whose script cannot be found still counts while it runs', () => {
  const machine = scanned({ '/usr/bin/node': '', ...running(7, '/usr/bin/node', ['claude']) });
  expect(machine.scan()).toEqual(['null /usr/bin/node running']);
  machine.remove('/proc/7');
  expect(machine.scan()).toEqual([]);
});

test('a script that was updated under its process keeps the version that it had', () => {
  const script = `${TOOLS.replace('~', HOME)}/cli.js`;
  const machine = scanned({ ...OLD, ...running(7, '/usr/bin/node', ['node', script]) });
  machine.scan();
  machine.write({ '/proc/stat': 'btime 1000\n', [`${TOOLS}/package.json`]: { version: '2.1.358' } });
  expect(machine.scan()).toEqual([`2.0.77 ${TOOLS} running`, `2.1.358 ${TOOLS}`]);
});

test('a superseded or deleted version counts only while it runs', () => {
  const versions = '~/.local/share/claude/versions';
  const machine = scanned({
    '~/.local/bin/claude': `-> ${versions}/2.1.358`,
    [`${versions}/2.1.358`]: '',
    [`${versions}/2.1.200`]: '',
    ...running(7, `${versions}/2.1.200`),
    ...running(8, `${versions}/2.1.100 (deleted)`),
    ...running(9, `${versions}/2.1.358`),
  });
  const current = `2.1.358 ${versions}/2.1.358`;
  expect(machine.scan()).toEqual([
    current,
    `2.1.100 ${versions}/2.1.100 running`,
    `2.1.200 ${versions}/2.1.200 running`,
  ]);
  machine.remove('/proc');
  expect(machine.scan()).toEqual([current]);
});

test("a replaced program has the version of its session's record, and never that of the new file", () => {
  const machine = scanned({
    [`${TOOLS}/package.json`]: { version: '2.1.358' },
    [`${TOOLS}/bin/claude.exe`]: '',
    '~/.claude/sessions/7.json': { version: '2.1.300', procStart: '499' },
    ...running(7, `${TOOLS}/bin/claude.exe (deleted)`),
  });
  expect(machine.scan()).toEqual([`null ${TOOLS} running`]);
  machine.write({ '~/.claude/sessions/7.json': { version: '2.1.200', procStart: '500' } });
  expect(machine.scan()).toContain(`2.1.200 ${TOOLS} running`);
});

test('a bare program keeps the version that its session gave, until the file changes', () => {
  const machine = scanned({
    '~/bin/claude': 'a',
    '~/.claude/sessions/7.json': { version: '2.1.358' },
    ...running(7, '~/bin/claude'),
    ...running(8, '~/bin/claude'),
  });
  expect(machine.scan()).toEqual(['2.1.358 ~/bin/claude']);
  machine.remove('/proc');
  expect(machine.scan()).toEqual(['2.1.358 ~/bin/claude']);
  machine.write({ '~/bin/claude': 'another' });
  expect(machine.scan()).toEqual(['null ~/bin/claude']);
});

test('a session with a moved configuration folder gives its version there', () => {
  const machine = scanned({
    '~/bin/claude': 'a',
    '~/moved/sessions/7.json': { version: '2.1.358' },
    ...running(7, '~/bin/claude'),
  });
  expect(machine.scan()).toEqual(['null ~/bin/claude running']);
  expect(machine.scan([{ configuration: `${HOME}/moved` }])).toEqual(['2.1.358 ~/bin/claude']);
});

test("Codex and the SDKs' clients are found, and other programs and other accounts' clients are not", () => {
  const sdk = '~/app/node_modules/@anthropic-ai/claude-agent-sdk';
  const python = '/srv/venv/claude_agent_sdk';
  const machine = scanned({
    ...OLD,
    '/srv/codex/bin/codex': '',
    '/srv/codex/codex-package.json': { version: '0.150.0' },
    [`${sdk}/package.json`]: { name: '@anthropic-ai/claude-agent-sdk', claudeCodeVersion: '2.1.300' },
    [`${sdk}-linux-x64/claude`]: '',
    [`${python}/_cli_version.py`]: '__cli_version__ = "2.1.301"',
    [`${python}/_bundled/claude`]: '',
    '~/other/package.json': { name: 'other', version: '1.0.0' },
    '~/other/cli.js': '',
    '/opt/desktop/claude': '',
    '/opt/desktop/resources/app.asar': '',
    '/usr/bin/codex': '',
    ...running(1, '/srv/codex/bin/codex'),
    ...running(2, `${sdk}-linux-x64/claude`),
    ...running(3, `${python}/_bundled/claude`),
    ...running(4, '/usr/bin/node', ['node', 'other/cli.js']),
    ...running(5, '/usr/bin/vim', ['vim', 'tools/node_modules/.bin/claude']),
    ...running(6, '/opt/desktop/claude'),
    ...running(7, '/usr/bin/node', ['claude'], { uid: 1001 }),
    // The device's own scan has this one, with its package's version.
    ...running(8, '/usr/bin/codex'),
  });
  expect(machine.scan()).toEqual([
    `2.1.300 ${sdk}-linux-x64/claude`,
    `2.1.301 ${python}/_bundled/claude`,
    '0.150.0 /srv/codex/bin/codex running',
  ]);
});

test("under --root a link to /proc does not lead to the host's processes", () => {
  expect(listProcesses(machineWith({ '/proc': '-> /proc' }).root)).toEqual([]);
  expect(listProcesses(machineWith(running(7, '/bin/sh')).root)).toMatchObject([{ pid: 7, uid: DEV.uid }]);
});
