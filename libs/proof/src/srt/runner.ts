// srt as `lockstep-agent run` and the launcher use it, on the same scratch machine as the client. This process never
// loads srt.
import type { Platform } from '@lockstep/model';
import type { ClientFixture, ExtraFile } from '../machine/fixture.js';
import { launchScript } from '../machine/launch-script.js';
import { DRIVER_FOLDER, shellWords, type Plan } from '../machine/plan.js';
import { runOnMachine } from '../machine/run-on-machine.js';
import { repliesIn, scriptOf, startAsClient } from './client-stand-in.js';
import { installLauncher, type LauncherSource } from '../running/launcher.js';
import { sourcesOf } from '../matrix/forecast.js';
import { mountProver, srtVersionBeside } from '../machine/mounts.js';
import { brokenRunner, hostPlatform, type Runner, type Trial } from '../running/runner.js';
import { trialRunOf, stage } from '../running/staging.js';
import type { Job } from './prover.js';

const JOB = `${DRIVER_FOLDER}/job.json`;
const STAND_IN = `${DRIVER_FOLDER}/client-stand-in`;

/** What makes a plan's calls, and what it needs on the scratch machine. */
interface Caller {
  fixture: ClientFixture;
  command: string[];
}

/** @param prover The path of `prover.cjs`, which is built beside each program. srt is looked for from there. */
export function srtRunner(
  prover: string,
  launcher: LauncherSource,
  platform: Platform = hostPlatform(),
): Runner {
  let version: string;
  try {
    version = srtVersionBeside(prover);
  } catch (error) {
    return brokenRunner('srt', (error as Error).message);
  }
  const { mounts, files, command: startProver } = mountProver(prover);

  // `run` sandboxes whatever it is given, so one launch can make every call.
  const ofCommands = (trial: Trial, fixture: ClientFixture, { calls, readTargets }: Plan): Caller => {
    const lines = calls.map(
      ({ input }) => `/bin/sh -c ${shellWords([input['command'] as string])} </dev/null 2>&1`,
    );
    const job: Job = {
      settings: trial.settings,
      learn: trial.learn,
      platform,
      sources: sourcesOf(trial.fixture),
      // Of the host's /tmp, `run` shows a command what its arguments name.
      command: ['/bin/sh', '-c', scriptOf(lines), 'sh', ...readTargets],
    };
    return {
      fixture: withFiles({ ...fixture, mounts }, ...files, { path: JOB, content: JSON.stringify(job) }),
      command: [...startProver, JOB],
    };
  };
  const ofExtensions = (trial: Trial, staged: ClientFixture, { calls }: Plan): Caller => {
    const { fixture, settings, prefix } = installLauncher(staged, trial, launcher, platform);
    const content = scriptOf(calls.map((call) => startAsClient(call, settings, prefix)));
    return { fixture: withFiles(fixture, { path: STAND_IN, content }), command: ['/bin/sh', STAND_IN] };
  };

  return {
    runtime: { name: 'srt', version },
    platform,
    async run(trial, signal) {
      const { fixture: staged, plan } = stage(trial);
      const callerOf = trial.fixture.standsInForClient ? ofExtensions : ofCommands;
      const { fixture, command } = callerOf(trial, staged, plan);
      const launch = launchScript(fixture, plan, command);
      const seen = await runOnMachine({ fixture, plan, launch, mounts: fixture.mounts ?? {}, signal });
      const replies = repliesIn(seen.stdout, trial.fixture.standsInForClient);
      return trialRunOf(trial, plan, seen, { started: replies.length > 0, replies, said: seen.stderr });
    },
  };
}

function withFiles(fixture: ClientFixture, ...files: ExtraFile[]): ClientFixture {
  return { ...fixture, files: [...(fixture.files ?? []), ...files] };
}
