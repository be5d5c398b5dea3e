// Makes a scratch machine, runs one program on it, and removes it.
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { join, relative } from 'node:path';
import { LockstepError } from '@lockstep/model';
import type { ClientFixture } from './fixture.js';
import { API_SOCKET, CANARY_SOCKET } from './launch-script.js';
import { runInNamespace, type Ending, type NamespaceRequest } from './namespace.js';
import { DRIVER_FOLDER, pathOf, type Plan } from './plan.js';
import { ScratchMachine } from './scratch-machine.js';

interface RunRequest extends Omit<NamespaceRequest, 'machine'> {
  fixture: ClientFixture;
  plan: Plan;
  /** The stand-in model, for a program that needs one. */
  api?: Server;
}

export interface MachineRun extends Ending {
  /** The text of a write probe's target, or of a file in the fixture's `collect`, as seen from outside afterwards. */
  read: (path: string) => string | undefined;
}

export async function runOnMachine({ fixture, plan, api, ...request }: RunRequest): Promise<MachineRun> {
  if (process.platform !== 'linux') {
    throw new LockstepError('no-namespace', 'Probes run in a private namespace, which takes Linux or WSL2.');
  }
  const canary = createServer((_request, response) => response.end(plan.canary));
  const machine = new ScratchMachine();
  try {
    machine.populate(fixture, plan);
    const servers = { [CANARY_SOCKET]: canary, ...(api && { [API_SOCKET]: api }) };
    const ending = await whileServing(machine, servers, () => runInNamespace({ ...request, machine }));
    const wanted = [...plan.writeTargets, ...(fixture.collect ?? [])];
    const texts = new Map(wanted.map((path) => [pathOf(path), machine.read(path)]));
    return { ...ending, read: (path) => texts.get(pathOf(path)) };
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
