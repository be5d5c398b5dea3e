import { expect, test } from 'vitest';
import { diagnose, unsupportedSystem } from './unavailable.js';

const DENIED = 'bwrap: setting up uid map: Permission denied';

test.each([
  [DENIED, { 'user.max_user_namespaces': '0' }, 'user-namespaces-off', 'user.max_user_namespaces=15000'],
  [DENIED, { 'user.max_user_namespaces': '0' }, 'user-namespaces-off', 'inside a sandbox'],
  [DENIED, { 'kernel.unprivileged_userns_clone': '0' }, 'user-namespaces-off', 'unprivileged_userns_clone=1'],
  [DENIED, { 'kernel.apparmor_restrict_unprivileged_userns': '1' }, 'apparmor', 'AppArmor profile'],
  ['bwrap: No permissions to create new namespace', {}, 'user-namespaces-off', 'container'],
  [
    'Segmentation fault',
    { 'kernel.apparmor_restrict_unprivileged_userns': '1' },
    'canary-failed',
    'Reinstall',
  ],
])('"%s" with %j is put down to %s', (output, kernel: Record<string, string>, cause, fix) => {
  expect(diagnose(output, (name) => kernel[name] ?? null)).toMatchObject({
    cause,
    reason: expect.stringContaining(output),
    fix: expect.stringContaining(fix),
  });
});

test.each([
  ['win32', '10.0.22631', 'native-windows'],
  ['linux', '4.4.0-19041-Microsoft', 'wsl1'],
  ['linux', '5.15.153.1-microsoft-standard-WSL2', undefined],
  ['darwin', '24.0.0', undefined],
  ['freebsd', '14.1', 'unsupported-platform'],
] as const)('%s %s: %s', (system, release, cause) => {
  expect(unsupportedSystem(system, release)?.cause).toBe(cause);
});
