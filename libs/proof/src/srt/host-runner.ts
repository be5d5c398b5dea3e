// `lockstep-agent run` and the launcher themselves, on a made-up machine that is only a folder. It uses nothing that
// macOS lacks. It suits a brief matrix of srt, and no client is ever started this way.
import { dirname, join } from 'node:path';
import { isJsonObject, type JsonObject, type Platform } from '@lockstep/model';
import { isSelfContained, SHELL } from '@lockstep/runtime';
import { lineOf, withLauncher } from '@lockstep/settings';
import { wantsLauncher } from '@lockstep/targets';
import { LAYOUT } from '../machine/fixture.js';
import { HostMachine, parentFolderFor } from '../machine/host-machine.js';
import { srtVersionBeside } from '../machine/mounts.js';
import { UNPRIVILEGED_UID } from '../machine/namespace.js';
import { DRIVER_FOLDER, PROBE_PROGRAM, shellWords, STAND_IN_FOLDER, type Plan } from '../machine/plan.js';
import { EXTENSION_PROGRAMS } from '../machine/probe-extensions.js';
import { contentOf, INSTALLER, type InstallerJob, type LauncherSource } from '../running/launcher.js';
import { brokenRunner, hostPlatform, type Runner, type Trial, type TrialRun } from '../running/runner.js';
import { stage, trialRunOf } from '../running/staging.js';
import { repliesIn, scriptOf, startAsClient } from './client-stand-in.js';

const JOB = `${DRIVER_FOLDER}/launcher-job.json`;
const STAND_IN = `${DRIVER_FOLDER}/client-stand-in`;

export interface HostSetup extends LauncherSource {
  /** Where the agent keeps its launcher on this system. */
  launcherFolder: string;
  /** Root stays root, for an agent that no other account can run. */
  asCaller?: boolean;
}

export function hostRunner(setup: HostSetup): Runner {
  const platform = hostPlatform();
  let version: string;
  try {
    version = srtVersionBeside(join(setup.agent, INSTALLER));
  } catch (error) {
    return brokenRunner('srt', (error as Error).message);
  }
  const uid = process.geteuid?.() === 0 && !setup.asCaller ? UNPRIVILEGED_UID : null;
  return {
    runtime: { name: 'srt', version },
    platform,
    onHost: true,
    run: async (trial, signal) =>
      HostMachine.within(parentFolderFor(trial.settings, platform), uid, (machine) =>
        runTrial({ setup, platform, machine, signal }, trial),
      ),
  };
}

interface Context {
  setup: HostSetup;
  platform: Platform;
  machine: HostMachine;
  signal: AbortSignal;
}

async function runTrial(context: Context, given: Trial): Promise<TrialRun> {
  const { setup, machine, signal } = context;
  const { site } = machine;
  // `run` takes its upstream proxy from its environment, and the launcher from the policy.
  const proxied = { HTTP_PROXY: machine.proxy, http_proxy: machine.proxy };
  const trial = { ...given, settings: withVariables(given.settings, proxied) };
  const { fixture, plan } = stage(trial, site);
  const { standsInForClient } = trial.fixture;

  const job: InstallerJob = {
    content: contentOf(trial),
    root: machine.files.root,
    folder: site.place(setup.launcherFolder),
    files: setup.device?.files,
  };
  const files = [
    ...(fixture.files ?? []),
    { path: JOB, content: JSON.stringify(job) },
    ...(standsInForClient ? [{ path: STAND_IN, content: standInScript(context, job, plan) }] : []),
  ];
  machine.populate({ ...fixture, files }, plan);
  const installed = await machine.run(
    [agentProgram(), join(setup.agent, INSTALLER), site.place(JOB)],
    {},
    signal,
  );
  if (installed.exitCode !== 0)
    throw new Error(`The agent did not start for the probes' account: ${installed.stderr}`);

  const control = await machine.run([site.place(PROBE_PROGRAM), 'control'], {}, signal);
  const controlledAt = new Date();
  const command = standsInForClient ? [SHELL, site.place(STAND_IN)] : underRun(context, trial, plan);
  const { exitCode, stdout, stderr } = await machine.run(command, proxied, signal);
  const replies = repliesIn(stdout, standsInForClient);
  return trialRunOf(
    trial,
    plan,
    {
      exitCode,
      control: control.stderr + control.stdout,
      controlledAt,
      read: (path) => machine.files.read(path),
    },
    { started: replies.length > 0, replies, said: stderr },
  );
}

/** On macOS the daemon is a copy of the agent that only root may run. */
const agentProgram = (): string =>
  isSelfContained() ? join(dirname(process.execPath), 'lockstep-agent') : process.execPath;

/** Each program is named by its path in the machine's folder, so none of the host's can be started in its place. */
function underRun(
  { setup, machine: { site, files } }: Context,
  { fixture }: Trial,
  { calls }: Plan,
): string[] {
  const lines = calls.map(({ input: { command } }) => {
    const words =
      command === LAYOUT.probeCommand
        ? [site.place(PROBE_PROGRAM), 'run']
        : [site.place(`${STAND_IN_FOLDER}/${command as string}`)];
    return `${shellWords(words)} </dev/null 2>&1`;
  });
  const agent = [agentProgram(), ...(isSelfContained() ? [] : [join(setup.agent, 'main.cjs')])];
  const run = [...agent, '--root', files.root, 'run', '--'];
  return [...run, ...(fixture.nested ? run : []), SHELL, '-c', scriptOf(lines)];
}

function standInScript(
  { setup, platform, machine: { site } }: Context,
  job: InstallerJob,
  plan: Plan,
): string {
  const paths = { program: join(job.folder, 'launch'), marker: join(job.folder, 'outside') };
  const isWanted = wantsLauncher(job.content, platform);
  const prefix = isWanted && usesLauncher(setup) ? paths.program : null;
  const settings = isWanted ? withLauncher(job.content.settings, paths, platform) : job.content.settings;
  const hook = lineOf([site.place(EXTENSION_PROGRAMS.hook.path)]);
  const places = {
    env: '/usr/bin/env',
    project: site.place(LAYOUT.project),
    // The confined hook calls the launcher again, which is the path that each of the client's shell commands takes.
    hook: prefix ? lineOf([prefix, hook]) : hook,
    mcp: lineOf([site.place(EXTENSION_PROGRAMS.mcp.path)]),
  };
  return scriptOf(plan.calls.map((call) => startAsClient(call, settings, prefix, places)));
}

/** Throws for a prefix that is not the agent's own work: with no namespaces round it, it must not be run. */
function usesLauncher({ device }: HostSetup): boolean {
  if (!device) return true;
  if (device.prefix === null) return false;
  if (device.prefix !== join(device.folder, 'launch'))
    throw new Error(
      "Another managed file puts its own program in the launcher's place. Remove that setting.",
    );
  if (Object.values(device.files).some(({ changedTo }) => changedTo !== undefined))
    throw new Error('The launcher was changed, so it was not run. Restore it: sudo lockstep-agent sync');
  return true;
}

function withVariables(settings: JsonObject, variables: Record<string, string>): JsonObject {
  return { ...settings, env: { ...(isJsonObject(settings['env']) && settings['env']), ...variables } };
}
