// Receivers for the webhook and for Slack, on loopback, and reports that raise alerts.
import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Report } from '@lockstep/trust';
import { HELD } from './device.fixture.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const WEBHOOK_KEY = Buffer.alloc(32, 1);
export const SLACK_PATH = '/services/T0/B0/the-secret-part';

export interface Post {
  headers: IncomingHttpHeaders;
  text: string;
  body: any;
}
type Refusal = [status: number, text?: string, headers?: Record<string, string>];

export async function startReceiver() {
  const arrivals = new EventEmitter();
  const server = createServer((request, reply) => {
    void text(request).then((sent) => {
      const post = { headers: request.headers, text: sent, body: JSON.parse(sent) };
      const refusal = receiver.refuses(post);
      const [status, answer, headers] = refusal ?? [200, 'ok'];
      (refusal ? receiver.refused : receiver.taken).push(post);
      reply.writeHead(status, headers).end(answer);
      arrivals.emit('post');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const receiver = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    taken: [] as Post[],
    refused: [] as Post[],
    refuses: (() => undefined) as (post: Post) => Refusal | undefined,
    async until<T>(found: () => T) {
      while (!found()) await once(arrivals, 'post');
      return found() as NonNullable<T>;
    },
    /** The first post that it took with this in its body. */
    got: (part: string) => receiver.until(() => receiver.taken.find((post) => post.text.includes(part))),
    close: () => server.close(),
  };
  return receiver;
}
export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

export const destinations = (webhook: Receiver, slack: Receiver) => ({
  LOCKSTEP_WEBHOOK_URL: webhook.url,
  LOCKSTEP_WEBHOOK_SECRET: `whsec_${WEBHOOK_KEY.toString('base64')}`,
  LOCKSTEP_SLACK_WEBHOOK_URL: slack.url + SLACK_PATH,
});

export const isAlert = ({ headers }: Post) => String(headers['webhook-id']).startsWith('alert_');

/** The alerts that the webhook took, each once, as `HOSTNAME TYPE`. */
export function alertsAt(webhook: Receiver) {
  const byId = new Map(webhook.taken.filter(isAlert).map((post) => [post.headers['webhook-id'], post.body]));
  return [...byId.values()].map(({ type, data }) => `${data.hostname} ${type.replace('device.', '')}`);
}

export const lock = (name: keyof typeof HELD, state: 'broken' | 'off', reason = 'A setting opens it.') =>
  ({ locks: { ...HELD, [name]: { state, basis: null, reason } } }) satisfies Partial<Report>;
