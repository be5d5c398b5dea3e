// The policy that `publish` and `propagation` send to a daemon. Each round replaces all of its 200 domains.
import { existsSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { policyRoutes } from '@lockstep/protocol';
import * as z from 'zod';
import { MANAGED_FILE, type ScratchDevice } from '../test/support/device.js';
import type { TestServer } from '../test/support/server.js';

/** A release's reply has fewer fields than today's, so no build's reply is checked. */
const PUBLISH = { ...policyRoutes.publish, response: z.unknown() };

export function domainsOf(round: number): string[] {
  return Array.from({ length: 200 }, (_, index) => `host${index}.round${round}.test`);
}

export async function publishRound({ client }: TestServer, round: number): Promise<void> {
  const text = JSON.stringify({ sandbox: { enabled: true, network: { allowedDomains: domainsOf(round) } } });
  await client.call(PUBLISH, { body: { policies: [{ file: 'bench.json', text }] } });
}

/** Resolves once a change of the managed folder leaves `text` in the managed file. */
export function fileHas(device: ScratchDevice, text: string): Promise<void> {
  return new Promise((resolve) => {
    const watcher = watch(dirname(device.path(MANAGED_FILE)), () => {
      if (!existsSync(device.path(MANAGED_FILE)) || !device.read(MANAGED_FILE).includes(text)) return;
      watcher.close();
      resolve();
    });
  });
}
