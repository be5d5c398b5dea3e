import { createHmac } from 'node:crypto';
import type { ChainedEvent } from '@lockstep/trust';

/** An event in the Standard Webhooks form. Its id comes from its hash: event ids repeat after a restore. */
export function messageFor(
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
