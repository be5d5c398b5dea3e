// PostgreSQL, two replicas, a real daemon and a simulated fleet, with a proxy on each path between them.
import { join } from 'node:path';
import { Client, deviceRoutes, enrollmentRoutes, policyRoutes } from '@lockstep/protocol';
import { expect, vi } from 'vitest';
import { Fleet } from '../../scripts/fleet/fleet.js';
import { history, policy, times } from '../server/admin.fixture.js';
import { sql, startPostgres } from '../support/postgres.js';
import { scratch } from '../support/programs.js';
import { ADMIN_TOKEN, startServer, type TestServer } from '../support/server.js';
import { movableClock } from '../support/clock.js';
import { hostOf, POLICY, Witness } from './invariants.js';
import { bootLaptop } from './laptop.js';
import { startProxy } from './proxy.js';

const SIMULATED = 24;

/** Shorter than a poll, so that a device which hears of a change only by polling again fails the test. */
export const eventually = <T>(check: () => T | Promise<T>) =>
  vi.waitFor(check, { timeout: 45_000, interval: 200 });

/** Leases are dated by the database. On the search path, this function hides the built-in one. */
const databaseClock = (aheadMs: number) => `CREATE OR REPLACE FUNCTION public.clock_timestamp()
  RETURNS timestamptz LANGUAGE sql RETURN pg_catalog.clock_timestamp() + interval '${aheadMs / 1000} seconds'`;

const portOf = (url: string) => Number(new URL(url).port);

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** `later` takes each step of the clean-up, so that a start which fails halfway leaves nothing running. */
export async function startCluster(later: (step: () => unknown) => void) {
  const [folder, postgres, witness] = [scratch(), await startPostgres(), new Witness()];
  later(() => postgres.stop().then(() => folder.remove()));
  const databaseUrl = await postgres.createDatabase();
  await sql(databaseUrl, `ALTER ROLE lockstep SET search_path = public, pg_catalog; ${databaseClock(0)}`);
  const clock = movableClock(join(folder.path, 'clock.json'));
  const replicas = await times(2, async () => {
    const toDatabase = await startProxy([portOf(databaseUrl)]);
    later(() => toDatabase.close());
    const proxied = databaseUrl.replace(/:\d+\//, `:${toDatabase.port}/`);
    const server = await startServer({ databaseUrl: proxied, env: clock.env });
    later(() => server.remove());
    return Object.assign(server, { toDatabase });
  });
  const ports = replicas.map(({ url }) => portOf(url));
  const [fleetDoor, laptopDoor] = await times(2, () => startProxy(ports, witness.overhear));
  later(() => [fleetDoor, laptopDoor].map((door) => door.close()));

  /** Publishes the next revision. */
  async function publish(server: TestServer = replicas[0], more: object = {}) {
    const last = witness.revisions.length > 0 ? (await history(server, POLICY)).length : 0;
    const body = { policies: [policy(POLICY, hostOf(last + 1))], ...more };
    const publication = await server.client.call(policyRoutes.publish, { body });
    witness.revisions.push(publication.policies[0]);
    return publication;
  }

  await publish();
  const labels = { team: POLICY };
  const { token } = await replicas[0].client.call(enrollmentRoutes.create, { body: { labels } });
  const fleet = new Fleet(new Client({ url: fleetDoor.url, token: ADMIN_TOKEN }));
  const profiles = Array(SIMULATED).fill({ platform: 'linux', account: 'dev', habit: 'clean' });
  const [laptop] = await Promise.all([bootLaptop(laptopDoor.url, token), fleet.enroll(profiles, labels)]);
  later(() => Promise.all([laptop.remove(), fleet.stop()]));
  later(witness.watch(fleet, laptop));
  fleet.start();

  const converged = (server: TestServer = replicas[0]) =>
    eventually(async () => expect(await witness.behind(server)).toEqual([]));
  await converged();
  let aheadMs = 0;

  return {
    postgres,
    databaseUrl,
    replicas,
    fleetDoor,
    laptopDoor,
    fleet,
    laptop,
    witness,
    publish,
    shown: (id: string) => replicas[0].client.call(deviceRoutes.show, { params: { id } }),
    /** Waits for the fleet to settle, then checks all four invariants through `server`. */
    async expectInvariants(server: TestServer = replicas[0]) {
      await converged(server);
      fleet.ended.throwIfAborted();
      expect(witness.reports.size).toBeGreaterThan(SIMULATED);
      expect(await witness.breaches(server, databaseUrl)).toEqual([]);
    },
    /** Moves every clock forward. */
    async passTime(ms: number) {
      await sql(databaseUrl, databaseClock((aheadMs += ms)));
      for (const each of [clock, laptop.clock]) each.pass(ms);
      for (const device of fleet.devices) device.clockOffsetMs += ms;
    },
  };
}
