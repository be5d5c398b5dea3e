import { expect, test } from 'vitest';
import { scrubber } from './scrub.js';

const scrub = scrubber({
  names: ['jo.b', 'Zoë', 'build-7'],
  paths: ['/Users/jo.b/My Own Tools', '/usr/bin', '/'],
});

test.each([
  ['/Users/jo.b/My Own Tools/bwrap ended with 1', '[path] ended with 1'],
  [
    "bwrap: Can't find source path /srv/payroll/x: Permission denied",
    "bwrap: Can't find source path [path]: Permission denied",
  ],
  [String.raw`(C:\Users\someone\x), "~/x".`, '([path]), "[path]".'],
  ['ZOË and jo.b on build-7.', '[name] and [name] on [name].'],
  [
    'see https://u:p@corp.test/x, 10.1.2.3, git.corp.test:443 or a@corp.test',
    'see [path], [withheld], [withheld] or [withheld]',
  ],
  [
    'wiki.corp.test, sandbox.corp.test, [fd00::7]:443 or 2001:db8:0:1:2:3:4:5',
    '[withheld], [withheld], [withheld] or [withheld]',
  ],
  [`lse1.${'a'.repeat(43)}.b was refused`, '[withheld] was refused'],
])('%s is scrubbed', (text, scrubbed) => {
  expect(scrub(text)).toBe(scrubbed);
});

test.each([
  'apply-seccomp: write /proc/self/setgroups (nested userns is capability-restricted): Permission denied',
  '/usr/bin/bwrap did not confine a job, and connect unlisted.lockstep.example:443 is allowed.',
  'A client at 2.0.77 ignores sandbox.enabled and sandbox.network.allowManagedDomainsOnly.',
  String.raw`Lockstep did not read HKLM\SOFTWARE\Policies\ClaudeCode, because PowerShell could not be run.`,
])("the system's own words stay: %s", (text) => {
  expect(scrub(text)).toBe(text);
});
