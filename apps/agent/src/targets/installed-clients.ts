// Where package managers put a client, whichever it is.
import type { Client } from '@lockstep/model';
import { textOf, under, type Files } from '../host/files.js';

export const SYSTEM_PREFIXES = ['/usr', '/usr/local', '/opt/homebrew', '/home/linuxbrew/.linuxbrew'];

/** In a home folder. `*` is any one name. */
const NPM_ROOTS = [
  '.local/lib',
  '.npm-global/lib',
  '.npm-packages/lib',
  '.nvm/versions/node/*/lib',
  '.asdf/installs/nodejs/*/lib',
  '.local/share/mise/installs/node/*/lib',
  '.local/share/fnm/node-versions/*/installation/lib',
  '.local/share/pnpm/global/*',
  '.config/yarn/global',
  '.bun/install/global',
  'Library/pnpm/global/*',
  'AppData/Roaming/npm',
];

/** The folders in which an account's package managers keep global packages. Volta has one for each `packageName`. */
export function npmRoots(files: Files, home: string, packageName: string): string[] {
  const prefix = /^\s*prefix\s*=\s*"?([^"\r\n]+)/m.exec(textOf(files, under(home, '.npmrc')))?.[1]?.trim();
  return [
    ...[...NPM_ROOTS, `.volta/tools/image/packages/${packageName}/lib`].flatMap((pattern) =>
      expand(files, home, pattern),
    ),
    ...(prefix
      ? [
          under(
            prefix.replace(/^(~|\$\{HOME\})/, () => home),
            'lib',
          ),
        ]
      : []),
  ];
}

function expand(files: Files, folder: string, pattern: string): string[] {
  const [before = '', after] = pattern.split('/*');
  const base = under(folder, before);
  if (!files.find(base).stats) return [];
  return after === undefined ? [base] : files.list(base).names.map((name) => under(base, name + after));
}

export function distinct(clients: readonly Client[]): Client[] {
  return [...new Map(clients.map((client) => [client.path, client])).values()];
}
