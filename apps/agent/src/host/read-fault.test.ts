import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { readFault } from './read-fault.js';

/** As Node reports an error for which it has no name. */
const unnamed = (name: 'EDEADLK' | 'ESTALE') => ({
  errno: -constants.errno[name],
  code: `Unknown system error -${constants.errno[name]}`,
});

test.each([
  [unnamed('EDEADLK'), 'darwin', /iCloud.*Download Now/],
  [unnamed('EDEADLK'), 'linux', /^it cannot be read \(EDEADLK\)$/],
  [unnamed('ESTALE'), 'linux', /ESTALE.*Restore the mount/],
  [{ code: 'EPERM' }, 'darwin', /Full Disk Access/],
  [{ code: 'EACCES' }, 'darwin', /^it cannot be read \(EACCES\)$/],
] as const)('%j on %s names its cause', (error, platform, words) => {
  expect(Object.values(readFault(error, platform)).join(' ')).toMatch(words);
});
