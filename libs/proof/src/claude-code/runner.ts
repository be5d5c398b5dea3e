import type { Platform } from '@lockstep/model';
import { installLauncher, type LauncherSource } from '../running/launcher.js';
import { brokenRunner, hostPlatform, type Runner } from '../running/runner.js';
import { trialRunOf, stage } from '../running/staging.js';
import { runClient } from './drive.js';
import type { ClientFixture } from '../machine/fixture.js';
import { planProbes } from '../machine/plan.js';

const VERSION_LIMIT_MS = 30_000;

export interface ClientRunnerOptions {
  /** The managed folder's files, which then stand in for the policy's settings, byte for byte. For a brief matrix only. */
  managedFiles?: Pick<ClientFixture, 'managed' | 'dropIns'>;
  platform?: Platform;
  signal?: AbortSignal;
}

/** @param client The binary, from `findClient` or `clientBinary`. One that cannot start gives a runner that says why. */
export async function claudeCodeRunner(
  client: string | undefined,
  launcher: LauncherSource,
  { managedFiles, platform = hostPlatform(), signal }: ClientRunnerOptions = {},
): Promise<Runner> {
  if (!client) return brokenRunner('claude-code', 'No "claude" is on the path. Install Claude Code.');
  let version: string;
  try {
    version = await versionOf(client, signal);
  } catch (error) {
    signal?.throwIfAborted();
    return brokenRunner('claude-code', (error as Error).message);
  }
  return {
    runtime: { name: 'claude-code', version },
    platform,
    async run(trial, stopped) {
      const { fixture: staged, plan } = stage(trial);
      const { fixture, settings } = installLauncher(staged, trial, launcher, platform);
      const managed = managedFiles ?? { dropIns: { 'zz-lockstep.json': settings } };
      const seen = await runClient(client, { ...fixture, ...managed }, plan, stopped);
      const replies = seen.replies.map(({ text }) => text);
      const said = seen.started ? seen.stderr : seen.stderr || seen.stdout;
      return trialRunOf(trial, plan, seen, { started: seen.started, replies, said });
    },
  };
}

async function versionOf(client: string, signal?: AbortSignal): Promise<string> {
  const fixture = { args: ['--version'] };
  const stopped = AbortSignal.any([AbortSignal.timeout(VERSION_LIMIT_MS), ...(signal ? [signal] : [])]);
  const { stdout, stderr, exitCode } = await runClient(client, fixture, planProbes([], fixture), stopped);
  const version = /^\d+\.\d+\.\d+\S{0,40}/.exec(stdout)?.[0];
  if (version) return version;
  throw new Error(`The client gave no version, and exited ${exitCode}. ${stderr.trim()}`);
}
