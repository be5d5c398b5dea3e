import { poolRoutes as routes, type Period, type Pool, type Pools as PoolList } from '@lockstep/protocol';
import { iso } from '@lockstep/reporting';
import type { ReportHead } from '@lockstep/trust';
import { Controller, Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../../audit/index.js';
import {
  Clock,
  Database,
  Log,
  reasonOf,
  Recurring,
  Serves,
  type Answer,
  type Call,
} from '../../platform/index.js';
import { windowOf } from '../history/window.js';
import type { DeviceRecord } from '../records/device.entity.js';
import { DeviceRepository } from '../records/device.repository.js';
import { PoolRepository } from './pool.repository.js';

const DAY_MS = 86_400_000;
/** How long an ephemeral device has for its one sync. */
const SYNC_WITHIN_MS = 15 * 60_000;
const SWEEP_EVERY_MS = 5 * 60_000;

/** Retires ephemeral devices, and counts them by the token that enrolled them. */
@Injectable()
export class Pools {
  private readonly sweeps = new Recurring(() => this.sweep());

  constructor(
    private readonly database: Database,
    private readonly records: PoolRepository,
    private readonly devices: DeviceRepository,
    private readonly audit: AuditRepository,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.sweeps.startAfter(0);
  }

  onApplicationShutdown(): Promise<void> {
    return this.sweeps.stop();
  }

  async list({ label, ...asked }: Partial<Period> & { label?: string[] }): Promise<PoolList> {
    const window = windowOf(asked, Date.now());
    const period = { from: iso(window.moment ? window.from - DAY_MS : window.from), to: iso(window.to) };
    const pools = new Map<string, Pool>();
    const groups = await this.records.groups(new Date(period.from), new Date(period.to), label);
    for (const { id, labels, verdict, count, last } of groups) {
      const verdicts = { compliant: 0, 'non-compliant': 0, exempt: 0, unknown: 0 };
      const pool = pools.get(id) ?? { id, labels, devices: 0, verdicts, lastEnrolledAt: last.toISOString() };
      pool.devices += count;
      pool.verdicts[verdict] += count;
      pools.set(id, pool);
    }
    return { period, items: [...pools.values()] };
  }

  /** With the device's row held. A daemon's first report may come before its first poll, and is no sync yet. */
  async retireIfSynced(device: DeviceRecord, reports: readonly ReportHead[]): Promise<boolean> {
    const synced = device.ephemeral && reports.some(({ lease, refusal }) => lease ?? refusal);
    if (synced) await this.retire(device);
    return synced;
  }

  private async sweep(): Promise<number> {
    if (this.clock.inDoubt()) return SWEEP_EVERY_MS;
    try {
      await this.database.transaction(async () => {
        for (const device of await this.records.unretired(new Date(Date.now() - SYNC_WITHIN_MS)))
          await this.retire(device);
      });
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot retire ephemeral devices; trying again later');
    }
    return SWEEP_EVERY_MS;
  }

  /** It is no fleet change, which would make every poll wait for each CI job. */
  private async retire({
    id,
    hostname,
    revokedAt,
  }: Pick<DeviceRecord, 'id' | 'hostname' | 'revokedAt'>): Promise<void> {
    const now = new Date();
    await this.devices.update(id, { retiredAt: now, revokedAt: revokedAt ?? now });
    const details = { hostname, before: null, after: now.toISOString() };
    await this.audit.record({ actor: SYSTEM, action: 'device.retired', subject: id, details });
  }
}

@Controller()
export class PoolsController {
  constructor(private readonly pools: Pools) {}

  @Serves(routes.list)
  list({ query }: Call<typeof routes.list>): Answer<typeof routes.list> {
    return this.pools.list(query);
  }
}
