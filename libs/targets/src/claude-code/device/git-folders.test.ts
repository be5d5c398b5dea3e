import { expect, it } from 'vitest';
import { device, fourLocks } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

function judged(sharedGit, sandbox) {
  const machine = device({ policy: fourLocks(sandbox) });
  machine.users[0].projects[0].sharedGit = sharedGit;
  return evaluateDevice(machine);
}
const denying = (path) => ({ filesystem: { denyRead: [path] } });

it.each([
  ['/home/dev/src/app.git', '~/src'],
  ['/srv/secret/app/.git', '/srv/secret'],
  ['/home/dev/.git', '~/'],
])('a worktree of %s breaks a deny of %s', (sharedGit, denied) => {
  const { locks, findings } = judged(sharedGit, denying(denied));
  expect(locks.readPaths).toMatchObject({ state: 'broken', reason: expect.stringContaining(sharedGit) });
  expect(findings).toMatchObject([{ user: 'dev', file: '/home/dev/proj/.git', lock: 'readPaths' }]);
});

it.each([
  ['lies elsewhere', '/home/dev/code/app/.git', denying('~/src')],
  ['is a project in a denied home', '/home/dev/code/app/.git', denying('~/')],
  ['is sealed', '/srv/secret/app.git', { credentials: { files: [{ path: '/srv/secret', mode: 'deny' }] } }],
])('the lock holds where the repository %s', (_, sharedGit, sandbox) => {
  expect(judged(sharedGit, sandbox).locks.readPaths.state).toBe('held');
});
