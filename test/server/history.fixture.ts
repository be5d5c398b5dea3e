// Locks for a device to report, and its history of them as the server gives it.
import type { Lock, Locks } from '@lockstep/model';
import { deviceRoutes } from '@lockstep/protocol';
import { everyPage } from '@lockstep/reporting';
import type { TestServer } from '../support/server.js';
import { HELD, type TestDevice } from './device.fixture.js';

export const lock = (state: Lock['state'], basis: Lock['basis'] = null): Lock => ({
  state,
  basis,
  reason: `it is ${state}`,
});

/** Every other lock is held. */
export const domains = (state: Lock['state'], basis?: Lock['basis']): Locks => ({
  ...HELD,
  domains: lock(state, basis),
});

/** The whole history, read in pages of `limit`. */
export const changesOf = (server: TestServer, { id }: TestDevice, limit = 200) =>
  everyPage(({ cursor }) =>
    server.client.call(deviceRoutes.history, { params: { id }, query: { cursor, limit } }),
  );

export const domainChangesOf = async (server: TestServer, device: TestDevice) =>
  (await changesOf(server, device))
    .filter((change) => change.lock === 'domains')
    .map(({ at, state, basis, cause }) => [at, basis ?? state, cause]);
