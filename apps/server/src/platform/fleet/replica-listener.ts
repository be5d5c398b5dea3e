import { setTimeout as delay } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import pg from 'pg';
import { ServerConfig } from '../config/server-config.js';
import { Log, reasonOf } from '../log.js';
import { FleetChanges } from './fleet-changes.js';
import { CHANNEL, FleetStateRepository } from './fleet-state.repository.js';
import { Fleet } from './fleet.js';

const CHECK_MS = 2000;
/** How long a notice may lag behind its commit. */
const NOTICE_MS = 250;
const TIMEOUT_MS = 5000;

/** Learns of other replicas' changes. NOTIFY is only a hint: the version is also read on a timer. */
@Injectable()
export class ReplicaListener {
  private client: pg.Client | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly config: ServerConfig,
    private readonly state: FleetStateRepository,
    private readonly fleet: Fleet,
    private readonly changes: FleetChanges,
    private readonly log: Log,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    if (this.config.databaseUrl) await this.check();
  }

  onApplicationShutdown(): void {
    clearTimeout(this.timer);
    this.disconnect();
  }

  private async check(): Promise<void> {
    // Side by side, so that a connection that hangs does not hold back the version.
    const outcomes = await Promise.allSettled([this.listen(), this.compareVersion()]);
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (this.changes.closed) return;
    if (failure) {
      this.log.warn({ reason: reasonOf(failure.reason) }, 'cannot listen for changes; trying again');
      this.disconnect();
    }
    this.timer = setTimeout(() => void this.check(), CHECK_MS).unref();
  }

  /** Wakes every poll if the version moved without a notice. A notice itself may wake only one device. */
  private async compareVersion(): Promise<void> {
    const before = this.changes.heard;
    const { version } = await this.state.moment();
    if (version > this.changes.heard && this.changes.waiting > 0) await delay(NOTICE_MS);
    // A restore takes the version back.
    if (version > this.changes.heard || version < before) this.changes.missed(version);
    await this.fleet.catchUp(version);
  }

  /** LISTEN is repeated on every check: that does no harm, and it reveals a broken connection. */
  private async listen(): Promise<void> {
    if (!this.client) {
      this.client = new pg.Client({
        connectionString: this.config.databaseUrl,
        application_name: 'lockstep-listener',
        connectionTimeoutMillis: TIMEOUT_MS,
        query_timeout: TIMEOUT_MS,
      });
      this.client.on('notification', ({ payload }) => this.changes.hear(payload ?? ''));
      // The next check fails on a broken connection, and replaces it.
      this.client.on('error', () => {});
      await this.client.connect();
    }
    await this.client.query(`LISTEN ${CHANNEL}`);
  }

  private disconnect(): void {
    this.client?.end().catch(() => {});
    this.client = undefined;
  }
}
