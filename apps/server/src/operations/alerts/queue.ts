// What the webhook and Slack have in common: a queue that is delivered under a claim, and one POST.
import { send, type QueueName } from '@lockstep/protocol';
import { reasonOf } from '../../platform/index.js';
import type { Claim, Cursor } from './cursor.repository.js';

const TIMEOUT_MS = 15_000;
const MAX_REPLY_BYTES = 1024 * 1024;
const MAX_RETRY_AFTER_MS = 3_600_000;

export interface Failure {
  /** It is logged and shown, so it holds neither the URL's path nor the receiver's own text. */
  problem: string;
  /** Left out if there was no answer. */
  status?: number;
  /** The least time to wait before the next attempt. */
  waitMs: number;
}

export interface Backlog {
  pending: number;
  since: Date | null;
}

export interface Queue {
  readonly name: QueueName;
  /** The least time between two turns. */
  readonly pauseMs: number;
  /** It is asked every second, so it must be cheap and write nothing. */
  hasWork(cursor: Cursor): Promise<boolean>;
  /** Takes one turn, and advances the claim past what it has dealt with. */
  deliver(claim: Claim, stopping: AbortSignal): Promise<Failure | null>;
  backlog(cursor: Cursor): Promise<Backlog>;
}

/** Null once delivered. A redirect is not followed. */
export async function post(
  url: URL,
  { headers, body }: { headers?: Record<string, string>; body: string },
  signal?: AbortSignal,
): Promise<Failure | null> {
  try {
    const reply = await send({
      method: 'POST',
      url,
      headers: { 'content-type': 'application/json', ...headers },
      body,
      ca: undefined,
      maxBytes: MAX_REPLY_BYTES,
      timeoutMs: TIMEOUT_MS,
      signal,
    });
    const { status, text } = reply;
    if (status >= 200 && status < 300) return null;
    // Only a code such as Slack's is kept. An error page may quote the URL, which is a secret.
    const code = /^[a-z]+(_[a-z]+){1,6}$/.test(text) && text.length < 64 && !url.href.includes(text);
    const problem = `It answered HTTP ${status}${code ? ` (${text})` : ''}.`;
    return { problem, status, waitMs: retryAfterMs(reply.headers['retry-after']) };
  } catch (error) {
    const cause = ((error as Error).cause ?? error) as Error;
    const why = cause.name === 'AbortError' ? `no answer in ${TIMEOUT_MS / 1000} seconds` : reasonOf(cause);
    return { problem: `It cannot be reached: ${why}.`, waitMs: 0 };
  }
}

/** The header gives seconds or a date. */
function retryAfterMs(header = ''): number {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : 0;
}
