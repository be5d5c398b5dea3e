// The real Codex CLI in each setup for which the agent's unit tests say whether it starts.
import { expect, test } from 'vitest';
import { HOME, type Tree } from '../../apps/agent/src/targets/clients.fixture.js';
import { requirementsText } from '../../apps/agent/src/targets/codex/requirements-text.js';
import {
  BASE,
  CONFIG,
  FULL,
  NEVER,
  SETTINGS,
  SETUPS,
} from '../../apps/agent/src/targets/codex/stopping-settings.fixture.js';
import { driveCodex } from './codex/drive.js';

async function sessionIn(tree: Tree) {
  const [files, links]: Record<string, string>[] = [{}, {}];
  for (const [short, content] of Object.entries({ ...BASE, ...tree }) as [string, string][]) {
    const path = short.replace(/^~/, HOME);
    if (content.startsWith('-> ')) links![path] = content.slice(3);
    else files![path] = content;
  }
  const { outputs, log } = await driveCodex({ files: files!, links, calls: [{ cmd: 'echo it ran' }] });
  return { ran: /^it ran$/m.test(outputs.join('\n')), told: [...outputs, log].join('\n') };
}

test.each(SETUPS)('Codex runs a command with %s only if the agent finds no cause', async (_, tree, cause) => {
  const { ran, told } = await sessionIn(tree);
  expect(ran, told).toBe(cause === null);
  expect(told).toMatch(
    cause ? /requirements do not allow|managed deny_read|symlink|File exists/ : /succeeded/,
  );
});

test('the file of an exempt Windows does not bind Codex', async () => {
  const settings = { sandbox: { ...SETTINGS.sandbox, enabledPlatforms: ['macos'] } };
  const { ran, told } = await sessionIn({
    '/etc/codex/requirements.toml': requirementsText({ settings }, 'windows'),
    [CONFIG]: FULL + NEVER,
  });
  expect(ran, told).toBe(true);
});
