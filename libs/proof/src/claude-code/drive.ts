import { LockstepError } from '@lockstep/model';
import { isRunnable } from '@lockstep/runtime';
import type { ClientFixture } from '../machine/fixture.js';
import { judge } from '../machine/judge.js';
import { CLIENT_PATH, launchScript } from '../machine/launch-script.js';
import { modelApi } from '../machine/model-api.js';
import { planProbes, type Plan } from '../machine/plan.js';
import type { ClientRun, Probe } from '../machine/probe.js';
import { runOnMachine, type MachineRun } from '../machine/run-on-machine.js';

export interface DriveOptions {
  /** For the whole run. Default: 60 seconds. */
  timeoutMs?: number;
  /** Ends the run and clears up; the promise then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/**
 * Runs the Claude Code binary at `client` on a made-up machine, and has a stand-in model make the probes.
 * Linux only. The client has no network and none of the host's settings, and never runs as root.
 * Rejects with a `LockstepError` unless every probe has an outcome.
 */
export async function driveClient(
  client: string,
  fixture: ClientFixture,
  probes: readonly Probe[],
  { timeoutMs = 60_000, signal }: DriveOptions = {},
): Promise<ClientRun> {
  const stop = new AbortController();
  const late = new LockstepError('timed-out', `The client did not finish in ${timeoutMs / 1000} seconds.`);
  const timer = setTimeout(() => stop.abort(late), timeoutMs);
  const stopped = signal ? AbortSignal.any([signal, stop.signal]) : stop.signal;
  try {
    const run = await runOnce(client, fixture, probes, stopped);
    if (run.started) return run;
    // It counts as a refusal only if the same client starts without these settings.
    const { args, env, mounts } = fixture;
    if (run.exitCode === 1 && (await runOnce(client, { args, env, mounts }, [], stopped)).started) return run;
    const said = `${run.stderr}${run.stdout}`.trim();
    throw new LockstepError('client-failed', `The client exited ${run.exitCode} before it began: ${said}`);
  } finally {
    clearTimeout(timer);
  }
}

/** One start of the client, with nothing judged. */
export async function runClient(
  client: string,
  fixture: ClientFixture,
  plan: Plan,
  signal: AbortSignal,
): Promise<MachineRun & Pick<ClientRun, 'started' | 'replies'>> {
  if (!isRunnable(client)) throw new LockstepError('program-missing', `The client is not at ${client}.`);
  const api = modelApi(plan.calls);
  const launch = launchScript(fixture, plan);
  const seen = await runOnMachine({
    fixture,
    plan,
    launch,
    mounts: { ...fixture.mounts, [CLIENT_PATH]: client },
    api: api.server,
    signal,
  });
  return { ...seen, started: api.asked, replies: api.replies };
}

async function runOnce(
  client: string,
  fixture: ClientFixture,
  probes: readonly Probe[],
  signal: AbortSignal,
): Promise<ClientRun> {
  const plan = planProbes(probes, fixture);
  const { started, replies, control, read, exitCode, stdout, stderr } = await runClient(
    client,
    fixture,
    plan,
    signal,
  );
  const { calls = [], collect = [] } = fixture;
  const results = probes.map((probe, index) => ({
    kind: probe.kind,
    target: probe.target,
    outcome: started ? judge(probe, index, { plan, control, replies, read }) : ('refused-to-start' as const),
  }));
  if (started && replies.length < plan.calls.length) {
    throw new LockstepError('probe-not-run', `The client ended before its last call: ${stderr}`);
  }
  const collected: Record<string, string> = {};
  for (const path of collect) {
    const text = read(path);
    if (text !== undefined) collected[path] = text;
  }
  return {
    started,
    results,
    replies: replies.slice(plan.calls.length - calls.length),
    collected,
    exitCode,
    stdout,
    stderr,
  };
}
