import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { join, relative } from 'node:path';
import { DriveError } from './drive-error.js';
import type { ClientFixture } from './fixture.js';
import { judge } from './judge.js';
import { API_SOCKET, CANARY_SOCKET, launchScript } from './launch-script.js';
import { modelApi } from './model-api.js';
import { runInNamespace } from './namespace.js';
import { DRIVER_FOLDER, planProbes } from './plan.js';
import type { ClientRun, Probe } from './probe.js';
import { ScratchMachine } from './scratch-machine.js';

export interface DriveOptions {
  /** For the whole run. Default: 60 seconds. */
  timeoutMs?: number;
  /** Ends the run and clears up; the promise then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/**
 * Runs the Claude Code binary at `client` on a made-up machine, and has a stand-in model make the probes.
 * Linux only. The client has no network and none of the host's settings, and never runs as root.
 * Rejects with a `DriveError` unless every probe has an outcome.
 */
export async function driveClient(
  client: string,
  fixture: ClientFixture,
  probes: readonly Probe[],
  { timeoutMs = 60_000, signal }: DriveOptions = {},
): Promise<ClientRun> {
  if (process.platform !== 'linux') {
    throw new DriveError('no-namespace', 'The client can be driven only on Linux.');
  }
  const stop = new AbortController();
  const late = new DriveError('timed-out', `The client did not finish in ${timeoutMs / 1000} seconds.`);
  const timer = setTimeout(() => stop.abort(late), timeoutMs);
  const stopped = signal ? AbortSignal.any([signal, stop.signal]) : stop.signal;
  try {
    const run = await runOnce(client, fixture, probes, stopped);
    if (run.started) return run;
    // A client that cannot start at all has refused nothing.
    const { args, env } = fixture;
    if (run.exitCode === 1 && (await runOnce(client, { args, env }, [], stopped)).started) return run;
    const said = `${run.stderr}${run.stdout}`.trim();
    throw new DriveError('client-failed', `The client exited ${run.exitCode} before it began: ${said}`);
  } finally {
    clearTimeout(timer);
  }
}

async function runOnce(
  client: string,
  fixture: ClientFixture,
  probes: readonly Probe[],
  signal: AbortSignal,
): Promise<ClientRun> {
  const plan = planProbes(probes, fixture);
  const api = modelApi(plan.calls);
  const canary = createServer((_request, response) => response.end(plan.canary));
  const machine = new ScratchMachine();
  try {
    machine.furnish(fixture, plan);
    const launch = launchScript(fixture, plan);
    const { calls = [], collect = [] } = fixture;
    const { control, ...ending } = await whileServing(
      machine,
      { [API_SOCKET]: api.server, [CANARY_SOCKET]: canary },
      () => runInNamespace({ client, machine, launch, signal }),
    );
    const read = (path: string): string | undefined => machine.read(path);
    const results = probes.map((probe, index) => ({
      kind: probe.kind,
      target: probe.target,
      outcome: api.asked
        ? judge(probe, index, { plan, control, replies: api.replies, read })
        : ('refused-to-start' as const),
    }));
    if (api.asked && api.replies.length < plan.calls.length) {
      throw new DriveError('probe-not-run', `The client ended before its last call: ${ending.stderr}`);
    }
    const collected: Record<string, string> = {};
    for (const path of collect) {
      const text = read(path);
      if (text !== undefined) collected[path] = text;
    }
    const replies = api.replies.slice(plan.calls.length - calls.length);
    return { started: api.asked, results, replies, collected, ...ending };
  } finally {
    machine.remove();
  }
}

/** Serves on Unix sockets in the driver's folder, through a descriptor, since a socket's path must be short. */
async function whileServing<T>(
  machine: ScratchMachine,
  servers: Record<string, Server>,
  work: () => Promise<T>,
): Promise<T> {
  machine.add({ path: DRIVER_FOLDER, folder: true });
  const folder = openSync(join(machine.root, DRIVER_FOLDER), 'r');
  try {
    for (const [path, server] of Object.entries(servers)) {
      await once(server.listen(`/proc/self/fd/${folder}/${relative(DRIVER_FOLDER, path)}`), 'listening');
    }
    return await work();
  } finally {
    for (const server of Object.values(servers)) server.close().closeAllConnections();
    closeSync(folder);
  }
}
