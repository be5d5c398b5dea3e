import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { GITHUB_HOST } from '../support/forge.js';

export function git(folder: string, ...args: string[]) {
  const settings = ['user.name=Test', 'user.email=test@example.com', 'safe.directory=*'].flatMap((each) => [
    '-c',
    each,
  ]);
  execFileSync('git', [...settings, '-C', folder, ...args], {
    env: { PATH: process.env.PATH },
    stdio: 'pipe',
  });
}

/** On `main`, with one commit and a remote that holds a password. */
export function makeRepository(folder: string) {
  mkdirSync(folder, { recursive: true });
  git(folder, 'init', '-b', 'main');
  git(folder, 'commit', '--allow-empty', '-m', 'First');
  git(folder, 'remote', 'add', 'origin', `https://ada:remote-password@${GITHUB_HOST}/acme/app.git`);
}
