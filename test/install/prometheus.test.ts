// The shipped alerting rules, by Prometheus's own tool.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT, run } from '../support/programs.js';

test.each([
  ['check', 'alerts.yaml'],
  ['test', 'alerts.test.yaml'],
])(
  'promtool %s rules %s',
  async (command, file) => {
    const args = [command, 'rules', join(CHECKOUT, 'deploy/prometheus', file)];
    const { code, stdout, stderr } = await run('promtool', args, { env: { PATH: process.env.PATH } });
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toContain('SUCCESS');
  },
  600_000,
);
