// What `status` and a report say of a home that is away, and of a file that was not read.
import { renameSync, truncateSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { FOUR_LOCKS, USER_FILE, workstation } from '../support/workstation.js';

test("an unmounted home's lapses stand for both clients, and a file that is too large is not called ignored", async () => {
  const machine = workstation();
  onTestFinished(() => machine.remove());
  machine.write(USER_FILE, { sandbox: { excludedCommands: ['sh *'] } });
  machine.write('/home/dev/.keys/app/main.c', '');
  machine.write('/home/dev/.codex/config.toml', '[projects."/home/dev/.keys/app"]\ntrust_level = "trusted"');
  const authority = await machine.enrollUnder('none', FOUR_LOCKS, { targets: ['claude-code', 'codex'] });

  renameSync(machine.path('/home/dev'), machine.path('/home/.away'));
  await machine.agent(['sync']);
  const old = { state: 'broken', reason: expect.stringMatching(/This is old.*the home of dev/) };
  expect(authority.reports.at(-1)).toMatchObject({
    locks: { sandbox: old },
    runtimes: { codex: { locks: { readPaths: old } } },
    findings: [{ user: 'dev', lastSeenAt: expect.any(String) }],
  });

  machine.write('/home/ops/.claude/settings.json', '{}');
  truncateSync(machine.path('/home/ops/.claude/settings.json'), 3 * 2 ** 20);
  const { stdout } = await machine.agent(['status', '--all']);
  expect(stdout).toMatch(/known from an earlier scan\n.*\n +dev +\/home\/dev[^]*Old: last seen at/);
  expect(stdout).toMatch(/not-read +\/home\/ops\/\.claude\/settings\.json/);
});
