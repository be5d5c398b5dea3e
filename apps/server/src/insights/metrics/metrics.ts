import { LOCK_NAMES, LOCK_STATES, VERDICTS } from '@lockstep/model';
import { metricRoutes, VERSION } from '@lockstep/protocol';
import { Controller, Header, Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { AuditRepository } from '../../audit/index.js';
import { countOf, countWithLock, DeviceCounts } from '../../devices/index.js';
import { KeyVault } from '../../keys/index.js';
import { Destinations } from '../../operations/index.js';
import { FleetChanges, Serves } from '../../platform/index.js';

/** Every label has a fixed set of values: none names a device, a person, a policy or a revision. */
@Injectable()
export class Metrics {
  private readonly replica = new Registry();
  private watchesProcess = false;

  constructor(
    private readonly http: HttpAdapterHost,
    private readonly counts: DeviceCounts,
    private readonly changes: FleetChanges,
    private readonly audit: AuditRepository,
    private readonly vault: KeyVault,
    private readonly destinations: Destinations,
  ) {}

  onModuleInit(): void {
    const durations = new Histogram({
      name: 'lockstep_http_request_duration_seconds',
      help: 'Calls that this replica answered. A poll counts its wait.',
      labelNames: ['method', 'route', 'status'],
      buckets: [0.005, 0.025, 0.1, 0.25, 1, 5, 60],
      registers: [this.replica],
    });
    this.http.httpAdapter
      .getInstance<FastifyInstance>()
      .addHook('onResponse', ({ routeOptions }, reply, done) => {
        // From the route's declaration, since a caller chooses the request's own method and path.
        const { method = 'none', path = 'none' } = routeOptions.config.endpoint?.route ?? {};
        durations.observe({ method, route: path, status: reply.statusCode }, reply.elapsedTime / 1000);
        done();
      });
  }

  async scrape(): Promise<string> {
    // These sample the event loop all the time, which a server that nobody scrapes need not pay for.
    if (!this.watchesProcess) collectDefaultMetrics({ register: this.replica });
    this.watchesProcess = true;
    return Registry.merge([await this.gauges(), this.replica]).metrics();
  }

  private async gauges(): Promise<Registry> {
    const registry = new Registry();
    const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
      new Gauge({ name: `lockstep_${name}`, help, labelNames, registers: [registry] });

    gauge('build_info', "This replica's version.", 'version').set({ version: VERSION }, 1);
    gauge('waiting_devices', 'Devices with a poll open on this replica.').set(this.changes.waiting);

    const { groups: all, active } = await this.counts.at(new Date());
    const groups = all.filter(({ revoked }) => !revoked);
    gauge('policies', 'Live policies.').set(active.live.length);
    const devices = gauge('devices', 'Devices that are not revoked, by verdict.', 'verdict');
    for (const verdict of VERDICTS)
      devices.set(
        { verdict },
        countOf(groups, (group) => group.verdict === verdict),
      );
    const deviceLocks = gauge(
      'device_locks',
      'Devices that are not revoked, by lock and state.',
      'lock',
      'state',
    );
    for (const lock of LOCK_NAMES)
      for (const state of LOCK_STATES) deviceLocks.set({ lock, state }, countWithLock(groups, lock, state));

    const { stored, trusted } = await this.vault.read();
    gauge('key_set_issued_timestamp_seconds', 'When the signing key was made.').set(
      Date.parse(trusted.keySet.issuedAt) / 1000,
    );
    gauge('root_key_on_server', '1 while the server holds the private root key.').set(
      stored.sealedRoot === null ? 0 : 1,
    );

    gauge('audit_events', 'The length of the audit trail.').set((await this.audit.head()).id);

    const queues = (await this.destinations.status()).filter(({ state }) => state !== 'off');
    const waiting = gauge(
      'delivery_pending',
      'Events, alerts or notices that wait for a destination.',
      'queue',
    );
    const delay = gauge('delivery_delay_seconds', 'How long the oldest of them has waited.', 'queue');
    const failed = gauge('delivery_failed_attempts', 'Failed attempts since the last delivery.', 'queue');
    for (const { queue, pending, pendingSince, failures } of queues) {
      waiting.set({ queue }, pending);
      delay.set({ queue }, pendingSince ? Math.max(0, Date.now() - Date.parse(pendingSince)) / 1000 : 0);
      failed.set({ queue }, failures);
      if (queue !== 'webhook-audit') continue;
      gauge('webhook_pending_events', 'Audit events that the webhook has not taken.').set(pending);
      gauge('webhook_failed_attempts', 'Failed attempts at the oldest pending event.').set(failures);
    }
    return registry;
  }
}

@Controller()
export class MetricsController {
  constructor(private readonly metrics: Metrics) {}

  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  @Serves(metricRoutes.scrape)
  scrape(): Promise<string> {
    return this.metrics.scrape();
  }
}
