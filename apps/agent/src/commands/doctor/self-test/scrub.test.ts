import { expect, test } from 'vitest';
import { causeOfDoubt, scrubber } from './scrub.js';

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

const PROJECT = '/srv/Big Secret Deal. Draft, because of us';

test.each([
  [
    `Lockstep did not read ${PROJECT}/.claude/settings.local.json, because it cannot be read (EPERM). Give it access.`,
    `A user's "settings.local.json" was not read, because it cannot be read (EPERM).`,
  ],
  [
    `Lockstep did not read ${PROJECT}, because its links form a loop. Remove it.`,
    'A file or folder was not read, because its links form a loop.',
  ],
  [
    'Lockstep did not read /Users/Al B C, the home of al, because it cannot be read (EACCES). Let al enter it.',
    'A home was not read, because it cannot be read (EACCES).',
  ],
  [
    `Lockstep did not read /x, because the file system at ${PROJECT} does not answer. Restore the mount.`,
    'A mount does not answer.',
  ],
  [
    `The client at ${PROJECT} is 2.0.77; it does not read the file. Upgrade it.`,
    'A client is 2.0.77, which is too old.',
  ],
  [
    `The version of the client at ${PROJECT} is not known. Delete it.`,
    'The version of a client is not known.',
  ],
  [`Only ${PROJECT} is in force.`, 'The cause may name a user, so it is withheld.'],
])("an account's doubt keeps its cause and loses its names: %s", (reason, cause) => {
  expect(causeOfDoubt(reason, scrub)).toBe(cause);
});
