import { createHmac } from 'node:crypto';
import { send } from '@lockstep/protocol';
import type { ChainedEvent } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../../audit/index.js';
import { Log, reasonOf, Recurring, ServerConfig, type WebhookSettings } from '../../platform/index.js';
import { WebhookCursorRepository } from './webhook-cursor.repository.js';

const IDLE_MS = 1000;
const TIMEOUT_MS = 15_000;
/** Longer than a delivery can take, so that only a dead replica loses its claim. */
const CLAIM_MS = 2 * TIMEOUT_MS;
const MAX_BACKOFF_MS = 300_000;
const MAX_REPLY_BYTES = 1024 * 1024;

/** Sends each audit event until the receiver takes it, and only then the next. None is ever skipped. */
@Injectable()
export class WebhookSender {
  private deliveries: Recurring | undefined;

  constructor(
    private readonly config: ServerConfig,
    private readonly audit: AuditRepository,
    private readonly cursor: WebhookCursorRepository,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    const { webhook } = this.config;
    if (!webhook) return;
    this.deliveries = new Recurring((stopping) =>
      this.deliverNext(webhook, stopping).catch((error: unknown) => {
        this.log.warn({ reason: reasonOf(error) }, "cannot use the webhook's cursor; trying again");
        return IDLE_MS;
      }),
    );
    this.deliveries.startAfter(0);
  }

  async onApplicationShutdown(): Promise<void> {
    await this.deliveries?.stop();
  }

  /** Returns how long to wait before the next turn. */
  private async deliverNext(webhook: WebhookSettings, stopping: AbortSignal): Promise<number> {
    const claim = await this.cursor.claim(CLAIM_MS);
    if (!claim) return IDLE_MS;
    const [event] = await this.audit.after(claim.delivered, 1);
    if (!event) return IDLE_MS;
    const reason = await post(event, webhook, stopping);
    if (reason === null) {
      await this.cursor.release({ ...claim, delivered: event.id, failures: 0 }, 0);
    } else if (stopping.aborted) {
      await this.cursor.release(claim, 0);
    } else {
      const retryMs = Math.min(IDLE_MS * 2 ** claim.failures, MAX_BACKOFF_MS);
      await this.cursor.release({ ...claim, failures: claim.failures + 1 }, retryMs);
      this.log.warn({ event: event.id, reason, retryMs }, 'the webhook did not take an audit event');
    }
    return 0;
  }
}

/** Null once delivered, and otherwise why not. A redirect is not followed. */
async function post(
  event: ChainedEvent,
  { url, secrets }: WebhookSettings,
  signal: AbortSignal,
): Promise<string | null> {
  try {
    const { status } = await send({
      method: 'POST',
      url,
      ...messageFor(event, secrets, new Date()),
      ca: undefined,
      maxBytes: MAX_REPLY_BYTES,
      timeoutMs: TIMEOUT_MS,
      signal,
    });
    return status >= 200 && status < 300 ? null : `HTTP ${status}`;
  } catch (error) {
    return reasonOf((error as Error).cause ?? error);
  }
}

/** An event in the Standard Webhooks form. Its id comes from its hash: event ids repeat after a restore. */
function messageFor(
  event: ChainedEvent,
  secrets: readonly Uint8Array[],
  now: Date,
): { headers: Record<string, string>; body: string } {
  const id = `evt_${event.hash}`;
  const timestamp = String(Math.floor(now.getTime() / 1000));
  const body = JSON.stringify({ type: event.action, timestamp: event.at, data: event });
  const signatures = secrets.map(
    (secret) => `v1,${createHmac('sha256', secret).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
  );
  return {
    headers: {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': signatures.join(' '),
    },
    body,
  };
}
