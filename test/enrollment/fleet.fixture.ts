import { cpSync } from 'node:fs';
import { deviceRoutes, enrollmentRoutes } from '@lockstep/protocol';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { scratchDevice, STATE_FOLDER, type ScratchDevice } from '../support/device.js';
import { migratedDatabase } from '../support/databases.js';
import { lockstep } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';

/** One real server for a file's tests. */
export function useFleet() {
  const fleet = {
    server: undefined as unknown as TestServer,
    databaseUrl: '',
    cli: (...args: string[]) => lockstep(args, { env: fleet.server.env }),
    show: (id: string) => fleet.server.client.call(deviceRoutes.show, { params: { id } }),
    async invitation(team: string) {
      const body = { labels: { team }, uses: 5 };
      const { token } = await fleet.server.client.call(enrollmentRoutes.create, { body });
      return { url: fleet.server.url, token };
    },
  };
  beforeAll(async () => {
    fleet.databaseUrl = await migratedDatabase();
    fleet.server = await startServer({ databaseUrl: fleet.databaseUrl });
  });
  afterAll(() => fleet.server?.remove());
  return fleet;
}

export function machine(hostname: string, idDigit = '1') {
  const device = scratchDevice(hostname);
  device.write('/etc/passwd', 'root:x:0:0::/root:/bin/sh\n');
  device.write('/etc/machine-id', `${idDigit.repeat(32)}\n`);
  onTestFinished(() => device.remove());
  return device;
}

export function copyState(from: ScratchDevice, to: ScratchDevice) {
  for (const folder of [STATE_FOLDER, '/etc/claude-code'])
    cpSync(from.path(folder), to.path(folder), { recursive: true });
}
