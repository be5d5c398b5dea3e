import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { SandboxRuntimeConfigSchema } from '@anthropic-ai/sandbox-runtime';
import type { Platform } from '@lockstep/model';
import { afterAll, expect, test } from 'vitest';
import type { Caller, ExtensionPlaces, RootView } from './caller.js';
import { rulesFor } from './host-rules.js';
import { planLaunch, type Plan } from './plan.js';

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'lockstep-plan-')));
afterAll(() => rmSync(folder, { recursive: true }));
const place = (path: string) => join(folder, path);
const inside = (path: string) => (path.startsWith(folder) ? `/${relative(folder, path)}` : null);
const root: RootView = { folder, place, host: place, inside };
const [home, project] = [place('/home/dev'), place('/home/dev/project')];
mkdirSync(project, { recursive: true });

function configOn(platform: Platform, extension?: ExtensionPlaces) {
  const policy = { sandbox: { enabled: true } };
  const caller: Caller = { platform, home, homes: [home], project, sources: [] };
  const surroundings = { root, repository: null, hidden: [], guarded: [] };
  const { config } = planLaunch(policy, rulesFor(policy, caller), surroundings, caller, extension) as Plan;
  // srt's schema drops a key that it does not know.
  return SandboxRuntimeConfigSchema.parse(config);
}

test('on macOS a command may use terminals, and an extension may not', () => {
  expect(configOn('macos').allowPty).toBe(true);
  expect(configOn('macos', { writable: [] }).allowPty).toBeUndefined();
  expect(configOn('linux').allowPty).toBeUndefined();
});
