// The daemon's reports while nothing changes, and while a user floods it.
import { statesOf, type Report } from '@lockstep/trust';
import { expect, onTestFinished, test } from 'vitest';
import { USER_FILE, workstation } from '../support/workstation.js';

test("the daemon names the same states as sync, and past its allowance reports each lock's change without its lists", async () => {
  const device = workstation();
  const projects = Array.from({ length: 25 }, (_, index) => `/home/dev/p${index}`);
  device.write('/home/dev/.claude.json', {
    projects: Object.fromEntries(projects.map((each) => [each, {}])),
  });
  for (const [at, project] of projects.entries()) {
    const allowedDomains = Array.from({ length: 50 }, (_, index) => `h${index}.p${at}.test`);
    device.write(`${project}/.claude/settings.json`, { sandbox: { network: { allowedDomains } } });
  }
  const authority = await device.enrollUnder('none');
  const daemon = device.startAgent(['daemon']);
  onTestFinished(() => daemon.stop().then(() => device.remove()));
  const proved = await authority.reportWhere(({ proofs }) => proofs.length > 0);
  await device.agent(['sync']);
  const synced = await authority.reportWhere(({ counter }) => counter > proved.counter);
  expect(statesOf(synced).names).toEqual(statesOf(proved).names);

  const flood: Report[] = [];
  for (let turn = 0; turn < 30 && flood.at(-1)?.findings.length !== 0; turn++) {
    const allowedDomains = [`t${turn}.test`];
    const [state, excludedCommands] = turn % 2 ? ['held', []] : ['broken', ['docker *']];
    const seen = authority.reports.at(-1)!.counter;
    device.write(USER_FILE, { sandbox: { network: { allowedDomains }, excludedCommands } });
    flood.push(
      await authority.reportWhere(({ counter, locks }) => counter > seen && locks.sandbox.state === state),
    );
  }
  expect(flood[0].findings.length).toBeGreaterThan(100);
  expect(flood.at(-1)).toMatchObject({ findings: [], survey: { omittedFindings: 1251 } });
});
