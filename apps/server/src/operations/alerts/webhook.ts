import { createHmac, randomUUID } from 'node:crypto';
import type { QueueName } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../../audit/index.js';
import { AlertRepository } from '../../devices/index.js';
import { PublicAddress, type WebhookSettings } from '../../platform/index.js';
import { CursorRepository, type Position } from './cursor.repository.js';
import { post, type Failure, type Queue } from './queue.js';
import { consoleLink, WaitingRequests } from './waiting-requests.js';

const MESSAGES_IN_A_TURN = 100;

interface Message {
  /** The `webhook-id`, which is the same in every attempt. */
  id: string;
  payload: { type: string; timestamp: string; data: object; request?: object | undefined };
}

interface Queued extends Message {
  position: Partial<Position>;
  queuedAt: Date;
}

/** Sends each message of a queue until the receiver takes it, and only then the next. None is ever skipped. */
@Injectable()
export class Webhook {
  constructor(
    private readonly audit: AuditRepository,
    private readonly alerts: AlertRepository,
    private readonly requests: WaitingRequests,
    private readonly cursors: CursorRepository,
    private readonly address: PublicAddress,
  ) {}

  queues(settings: WebhookSettings): Queue[] {
    const queue = (
      name: QueueName,
      after: (position: Position, take: number) => Promise<Queued[]>,
      count: (position: Position) => Promise<number>,
    ): Queue => ({
      name,
      pauseMs: 0,
      hasWork: async (cursor) => (await after(cursor, 1)).length > 0,
      backlog: async (cursor) => ({
        pending: await count(cursor),
        since: (await after(cursor, 1))[0]?.queuedAt ?? null,
      }),
      deliver: async (claim, stopping) => {
        for (const message of await after(claim, MESSAGES_IN_A_TURN)) {
          const failure = await postSigned(message, settings, stopping);
          if (failure) return failure;
          if (!(await this.cursors.advance(claim, message.position, { delivered: true }))) break;
        }
        return null;
      },
    });
    return [
      queue(
        'webhook-audit',
        ({ lastEvent }, take) => this.eventsAfter(lastEvent, take),
        async ({ lastEvent }) => (await this.audit.head()).id - lastEvent,
      ),
      queue(
        'webhook-alerts',
        ({ lastAlert }, take) => this.alertsAfter(lastAlert, take),
        ({ lastAlert }) => this.alerts.countAfter(lastAlert),
      ),
    ];
  }

  test(settings: WebhookSettings, actor: string): Promise<Failure | null> {
    const payload = { type: 'alert.test', timestamp: new Date().toISOString(), data: { actor } };
    return postSigned({ id: `test_${randomUUID()}`, payload }, settings);
  }

  /** An event is known by its hash, since ids repeat after a restore. `data` stays exactly what was hashed. */
  private async eventsAfter(id: number, take: number): Promise<Queued[]> {
    const queued: Queued[] = [];
    for (const event of await this.audit.after(id, take)) {
      const request = await this.requests.of(event);
      queued.push({
        id: `evt_${event.hash}`,
        payload: { type: event.action, timestamp: event.at, data: event, request },
        position: { lastEvent: event.id },
        queuedAt: new Date(event.at),
      });
    }
    return queued;
  }

  private async alertsAfter(last: number, take: number): Promise<Queued[]> {
    return (await this.alerts.after(last, take)).map(({ id, key, type, at, raisedAt, data }) => ({
      id: `alert_${key}`,
      payload: {
        type,
        timestamp: at.toISOString(),
        data: { ...data, url: consoleLink(this.address, `/devices/${data.device}`) },
      },
      position: { lastAlert: id },
      queuedAt: raisedAt,
    }));
  }
}

/** In the Standard Webhooks form. */
function postSigned(
  { id, payload }: Message,
  { url, secrets }: WebhookSettings,
  signal?: AbortSignal,
): Promise<Failure | null> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const body = JSON.stringify(payload);
  const signatures = secrets.map(
    (secret) => `v1,${createHmac('sha256', secret).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
  );
  const headers = {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': signatures.join(' '),
  };
  return post(url, { headers, body }, signal);
}
