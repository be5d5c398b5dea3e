import { expect, test } from 'vitest';
import { accountClients, systemClients } from './claude-code/clients.js';
import { HOME, machineWith, type Tree } from './clients.fixture.js';
import { accountCodexClients, systemCodexClients } from './codex/clients.js';

function versionsOn(tree: Tree) {
  const { root, files } = machineWith(tree);
  const claude = [...systemClients(files(), root), ...accountClients(files(), HOME)];
  const codex = [...systemCodexClients(files(), root), ...accountCodexClients(files(), HOME)];
  return [...claude.map(({ version }) => version), ...codex.map(({ version }) => `codex ${version}`)];
}

const PACKAGE = 'node_modules/@anthropic-ai/claude-code/package.json';
const MSIX = '~/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude-code';
const EXTENSION = '~/.cursor/extensions/openai.chatgpt-26.9.1-linux-x64/bin/linux-x86_64';
const APP = '/Applications/Codex.app/Contents/Resources/codex-cli';
const PROGRAM = { '/usr/bin/claude': '' };

test.each<[string, Tree, (string | null)[]]>([
  [
    'fnm on macOS',
    {
      [`~/Library/Application Support/fnm/node-versions/v22.1.0/installation/lib/${PACKAGE}`]: {
        version: '2.0.77',
      },
    },
    ['2.0.77'],
  ],
  ['nvm on Windows', { [`~/AppData/Roaming/nvm/v22.1.0/${PACKAGE}`]: { version: '2.0.77' } }, ['2.0.77']],
  [
    "the desktop app's newest copies",
    {
      [`${MSIX}/2.1.9/claude.exe`]: '',
      [`${MSIX}/2.1.300/claude.exe`]: '',
      '~/.claude/remote/ccd-cli/2.1.301-8b2928c330c4': '',
    },
    ['2.1.300', '2.1.301'],
  ],
  [
    'apk',
    { ...PROGRAM, '/lib/apk/db/installed': 'P:curl\nV:8.1.0-r0\n\nC:Q1\nP:claude-code\nV:2.1.300-r1\n\n' },
    ['2.1.300'],
  ],
  [
    'dpkg',
    {
      ...PROGRAM,
      '/var/lib/dpkg/status': 'Package: claude-code\nStatus: install ok installed\nVersion: 1:2.1.300-1\n',
    },
    ['2.1.300'],
  ],
  [
    'a program that dpkg has removed, and someone put back',
    {
      ...PROGRAM,
      '/var/lib/dpkg/status': 'Package: claude-code\nStatus: deinstall ok config-files\nVersion: 2.1.300\n',
    },
    [null],
  ],
  [
    "pacman, through the package's wrapper and the user's own",
    {
      '/usr/bin/claude': '#!/bin/sh\nexport DISABLE_UPDATES=1\nexec /opt/claude-code/bin/claude "$@"\n',
      '~/bin/claude': '#!/bin/sh\nexec /usr/bin/claude --verbose "$@"\n',
      '/opt/claude-code/bin/claude': '',
      '/usr/bin/codex': '',
      '/var/lib/pacman/local/claude-code-2.1.300-1/desc': '',
      '/var/lib/pacman/local/claude-code-router-9.9.9-1/desc': '',
      '/var/lib/pacman/local/openai-codex-0.177.3-2/desc': '',
    },
    ['2.1.300', 'codex 0.177.3'],
  ],
  [
    'a program beside a package of that name',
    { '/usr/local/bin/claude': '', '/lib/apk/db/installed': 'P:claude-code\nV:2.1.300-r1\n' },
    [null],
  ],
  [
    'Homebrew',
    {
      '/opt/homebrew/bin/claude': '-> ../Caskroom/claude-code@latest/2.1.300/claude',
      '/opt/homebrew/Caskroom/claude-code@latest/2.1.300/claude': '',
    },
    ['2.1.300'],
  ],
  [
    'Nix',
    {
      '~/.nix-profile/bin/claude': `-> /nix/store/${'a'.repeat(32)}-claude-code-2.1.6/bin/claude`,
      [`/nix/store/${'a'.repeat(32)}-claude-code-2.1.6/bin/claude`]: '',
    },
    ['2.1.6'],
  ],
  [
    "Codex in an editor's extension and in the desktop app",
    {
      [`${EXTENSION}/codex`]: '',
      [`${EXTENSION}/codex-package.json`]: { version: '0.162.0-alpha.17' },
      [`${APP}/bin/codex`]: '',
      [`${APP}/codex-package.json`]: { version: '0.177.3' },
    },
    ['codex 0.177.3', 'codex 0.162.0'],
  ],
  ['an extension from before the manifest', { [`${EXTENSION}/codex`]: '' }, ['codex null']],
])('versions are found for %s', (_, tree, versions) => {
  expect(versionsOn(tree)).toEqual(versions);
});

const VERSIONS = '~/.local/share/claude/versions';
test.each([
  ['names a version', 'exec "$HOME/.local/share/claude/versions/2.1.300" "$@"', ['2.1.300']],
  ['pins an old one in a variable', `V=2.0.77\nD=${VERSIONS}\nexec "$D/\${V}" "$@"`, ['2.0.77']],
  ['has an old one in a comment', `# was 2.0.77\nexec ${VERSIONS}/2.1.300`, ['2.1.300']],
  ['goes by its own folder', 'exec "$(dirname "$0")/../share/claude/versions/2.1.300"', ['2.1.300']],
  [
    'takes the newest',
    'd="${XDG_DATA_HOME:-$HOME/.local/share}/claude/versions"\nexec "$d/$(ls "$d" | sort -V | tail -n1)"',
    ['2.1.358'],
  ],
  ['may take any', `exec ${VERSIONS}/$(cat ~/.pin)`, ['2.0.77', '2.1.300', '2.1.358']],
  ['starts a package', 'exec node ~/tools/node_modules/@anthropic-ai/claude-code/cli.js', ['1.0.9']],
])('a wrapper that %s is followed', (_, script, versions) => {
  const tree = {
    ...Object.fromEntries(['2.0.77', '2.1.300', '2.1.358'].map((each) => [`${VERSIONS}/${each}`, ''])),
    [`~/tools/${PACKAGE}`]: { version: '1.0.9' },
    '~/tools/node_modules/@anthropic-ai/claude-code/cli.js': '',
    '~/.local/bin/claude': `#!/bin/sh\n${script}\n`,
  };
  expect(versionsOn(tree)).toEqual(versions);
});

test('wrappers that start each other, or nothing that can be told, have no known version', () => {
  const circle = { '~/bin/claude': '#!/bin/sh\n~/a/claude', '~/a/claude': '#!/bin/sh\n~/bin/claude' };
  expect(versionsOn(circle)).toEqual([null]);
  expect(versionsOn({ '~/bin/claude': `#!/bin/sh\nA=xx\n${'A=$A$A$A$A\n'.repeat(5000)}$A` })).toEqual([null]);
});
