import type { Server } from 'node:http';
import { alertRoutes as routes, QUEUES, type QueueName, type QueueStatus } from '@lockstep/protocol';
import { Controller, Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { AlertRepository } from '../../devices/index.js';
import {
  Clock,
  Log,
  PublicAddress,
  reasonOf,
  Recurring,
  ServerConfig,
  Serves,
  type Answer,
  type Call,
} from '../../platform/index.js';
import { CursorRepository } from './cursor.repository.js';
import type { Queue } from './queue.js';
import { NoticeRepository } from './slack/notice.repository.js';
import { DAY_MS } from './slack/notices.js';
import { Slack } from './slack/slack.js';
import { Webhook } from './webhook.js';

const IDLE_MS = 1000;
const MAX_BACKOFF_MS = 300_000;
const PRUNE_EVERY_MS = 3_600_000;
/** So that a destination which is unset for a while, by mistake, still gets its backlog. */
const KEPT_MS = 7 * DAY_MS;

const OFF = {
  state: 'off',
  pending: 0,
  pendingSince: null,
  deliveredAt: null,
  failures: 0,
  problem: null,
} as const;

/** Delivers each queue by itself, so that none holds another up. */
@Injectable()
export class Destinations {
  private readonly queues: Queue[];
  private readonly jobs: Recurring[];

  constructor(
    private readonly config: ServerConfig,
    private readonly http: HttpAdapterHost,
    private readonly clock: Clock,
    private readonly cursors: CursorRepository,
    private readonly alerts: AlertRepository,
    private readonly notices: NoticeRepository,
    private readonly webhook: Webhook,
    private readonly slack: Slack,
    private readonly log: Log,
  ) {
    this.queues = [
      ...(config.webhook ? webhook.queues(config.webhook) : []),
      ...(config.slack ? [slack.queue(config.slack)] : []),
    ];
    this.jobs = [
      ...this.queues.map((queue) => new Recurring((stopping) => this.turn(queue, stopping))),
      new Recurring(() => this.prune()),
    ];
  }

  async onApplicationBootstrap(): Promise<void> {
    // The webhook gets the trail from its start. A channel has no use for what happened before it was set.
    if (this.config.slack) await this.cursors.begin('slack');
    // Links need the listener's address.
    const listener = this.http.httpAdapter.getHttpServer() as Server;
    listener.once('listening', () => this.jobs.forEach((job) => job.startAfter(0)));
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all(this.jobs.map((job) => job.stop()));
  }

  async status(): Promise<QueueStatus[]> {
    const all = [];
    for (const name of QUEUES) all.push(await this.statusOf(name));
    return all;
  }

  /** It goes past the queues, so it answers at once whatever waits in them. */
  async test(actor: string): Answer<typeof routes.test> {
    const { webhook, slack } = this.config;
    const attempts = [
      ...(webhook ? [['webhook', this.webhook.test(webhook, actor)] as const] : []),
      ...(slack ? [['slack', this.slack.test(slack, actor)] as const] : []),
    ];
    return Promise.all(
      attempts.map(async ([destination, sent]) => ({ destination, problem: (await sent)?.problem ?? null })),
    );
  }

  private async statusOf(name: QueueName): Promise<QueueStatus> {
    const queue = this.queues.find((each) => each.name === name);
    if (!queue) return { queue: name, ...OFF };
    const cursor = await this.cursors.read(name);
    const { pending, since } = await queue.backlog(cursor);
    const { failures, problem, deliveredAt } = cursor;
    return {
      queue: name,
      state: failures > 0 ? 'failed' : deliveredAt ? 'ok' : 'unused',
      pending,
      pendingSince: since?.toISOString() ?? null,
      deliveredAt: deliveredAt?.toISOString() ?? null,
      failures,
      problem,
    };
  }

  /** Returns how long to wait before the next turn. */
  private async turn(queue: Queue, stopping: AbortSignal): Promise<number> {
    const { name, pauseMs } = queue;
    try {
      const cursor = await this.cursors.read(name);
      const claim = !cursor.isHeld && (await queue.hasWork(cursor)) && (await this.cursors.claim(name));
      if (!claim) return IDLE_MS;
      const failure = await queue.deliver(claim, stopping);
      if (!failure || stopping.aborted) {
        await this.cursors.release(claim, pauseMs);
        return pauseMs;
      }
      const retryMs = Math.max(failure.waitMs, Math.min(IDLE_MS * 2 ** claim.failures, MAX_BACKOFF_MS));
      await this.cursors.release(claim, retryMs, failure.problem);
      this.log.warn(
        { queue: name, reason: failure.problem, retryMs },
        'a destination did not take a message',
      );
    } catch (error) {
      this.log.warn({ queue: name, reason: reasonOf(error) }, 'cannot read what to deliver; trying again');
    }
    return IDLE_MS;
  }

  /** An alert stays until every destination that is set has had it. */
  private async prune(): Promise<number> {
    try {
      let lastId = Number.MAX_SAFE_INTEGER;
      for (const { name } of this.queues)
        if (name !== 'webhook-audit') lastId = Math.min(lastId, (await this.cursors.read(name)).lastAlert);
      const now = Number(this.clock.bounds().earliest);
      await this.alerts.prune(lastId, new Date(now - KEPT_MS));
      await this.notices.prune(new Date(now - DAY_MS));
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot prune delivered alerts; trying again later');
    }
    return PRUNE_EVERY_MS;
  }
}

@Controller()
export class AlertsController {
  constructor(
    private readonly destinations: Destinations,
    private readonly address: PublicAddress,
  ) {}

  @Serves(routes.status)
  async status(): Answer<typeof routes.status> {
    return { queues: await this.destinations.status(), consoleUrl: this.address.url() };
  }

  @Serves(routes.test)
  test({ identity }: Call<typeof routes.test>): Answer<typeof routes.test> {
    return this.destinations.test(identity.name);
  }
}
