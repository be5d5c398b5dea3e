// What must hold through every fault. The witness remembers what was acknowledged, and watches each device.
import { readFileSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { agentRoutes, deviceRoutes } from '@lockstep/protocol';
import type { PolicyRef } from '@lockstep/model';
import type { Fleet } from '../../scripts/fleet/fleet.js';
import { history } from '../server/admin.fixture.js';
import { MANAGED_FILE } from '../support/device.js';
import { sql } from '../support/postgres.js';
import { lockstep } from '../support/programs.js';
import type { TestServer } from '../support/server.js';
import type { Laptop } from './laptop.js';

export const POLICY = 'fleet';
/** Each revision allows a host that bears its number, so the installed file shows which one it is. */
export const hostOf = (revision: number) => `r${revision}.example.com`;

export function installedOn(laptop: Laptop): number | undefined {
  try {
    const { allowedDomains } = JSON.parse(readFileSync(laptop.path(MANAGED_FILE), 'utf8')).sandbox.network;
    return Number(/\br(\d+)\./.exec(allowedDomains.join())![1]);
  } catch {
    return undefined;
  }
}

export class Witness {
  readonly revisions: PolicyRef[] = [];
  readonly reports = new Set<string>();
  private readonly held = new Map<string, number | undefined>();
  private readonly lapses = new Set<string>();

  /** For the proxy that devices call through. */
  readonly overhear = (request: string, reply: string) => {
    if (!request.startsWith(`POST ${agentRoutes.report.path} `) || !reply.startsWith('HTTP/1.1 200')) return;
    for (const report of JSON.parse(request.split('\r\n\r\n')[1]).reports) this.reports.add(report);
  };

  /** Looks at a device whenever it may have changed. Returns the function that ends the watch. */
  watch(fleet: Fleet, laptop: Laptop) {
    fleet.on('device', ({ id, trust }) => this.see(id, trust.grant?.policy.revision));
    const look = () => this.see(laptop.id, installedOn(laptop));
    const watcher = watch(dirname(laptop.path(MANAGED_FILE)), look);
    look();
    return () => watcher.close();
  }

  private see(id: string, revision: number | undefined) {
    const before = this.held.get(id);
    if (before !== undefined && revision === undefined) this.lapses.add(`${id} was without its policy`);
    if (revision === undefined) return;
    if (revision < (before ?? 0)) this.lapses.add(`${id} went back from ${before} to ${revision}`);
    this.held.set(id, revision);
  }

  /** The devices that do not hold the newest revision, or whose report of it the server lacks. */
  async behind(server: TestServer): Promise<string[]> {
    // A publish may commit and go unanswered, so the newest may be past the last one acknowledged.
    const known = [...this.revisions, ...(await history(server, POLICY))];
    const newest = Math.max(...known.map(({ revision }) => revision));
    const { items } = await server.client.call(deviceRoutes.list, { query: { limit: 100 } });
    return [...new Set([...this.held.keys(), ...items.map(({ id }) => id)])].flatMap((id) => {
      const [held, reported] = [this.held.get(id), items.find((each) => each.id === id)?.policy?.revision];
      return held === newest && reported === newest
        ? []
        : [`${id} holds ${held} and has reported ${reported}, not ${newest}`];
    });
  }

  /** Each breach of the other three invariants so far. */
  async breaches(server: TestServer, databaseUrl: string): Promise<string[]> {
    const reports = [...this.reports];
    const [stored, [{ kept }], audit] = await Promise.all([
      history(server, POLICY),
      sql(databaseUrl, 'SELECT count(*)::int AS kept FROM reports WHERE signed = ANY($1)', [reports]),
      lockstep(['audit', 'export', '--out', `${server.dataDir}/audit.jsonl`, '--json'], { env: server.env }),
    ]);
    const isKept = ({ revision, digest }: PolicyRef) =>
      stored.some((each) => each.revision === revision && each.digest === digest);
    return [
      ...this.revisions.filter((each) => !isKept(each)).map(({ revision }) => `revision ${revision} is lost`),
      ...(kept === reports.length ? [] : [`${kept} of ${reports.length} acknowledged reports are stored`]),
      ...(audit.json.ok === true ? [] : [`the audit chain does not verify: ${audit.stdout}`]),
      ...this.lapses,
    ];
  }
}
