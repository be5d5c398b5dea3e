// One HTTP exchange, on node:http(s) because `fetch` costs the agent 17 MB of memory.
import type { Agent, ClientRequest, IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { ApiError } from './api-error.js';
import { proxyFor } from './proxy.js';

export interface Exchange {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body: string | undefined;
  /** Certificate authorities in PEM, trusted instead of the system's. */
  ca: string | undefined;
  /** Used in the place of `HTTPS_PROXY` and `NO_PROXY`. */
  proxy?: string | undefined;
  maxBytes: number;
  /** For the whole exchange, so a server that drips bytes cannot hold it open. */
  timeoutMs: number;
  signal: AbortSignal | undefined;
  /** Takes the body of a 200 as it comes, in the place of `text` and with no limit on its size. */
  take?: (body: AsyncIterable<Buffer>) => Promise<void>;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export async function send(exchange: Exchange): Promise<Reply> {
  const { url, method, headers, ca, signal, timeoutMs } = exchange;
  const { request } = process.getBuiltinModule(url.protocol === 'https:' ? 'node:https' : 'node:http');
  const abort = new AbortController();
  const giveUp = (): void => abort.abort();
  const timer = setTimeout(giveUp, timeoutMs);
  signal?.addEventListener('abort', giveUp);
  let sent = false;
  try {
    signal?.throwIfAborted();
    const agent = await proxyAgent(proxyFor(url, exchange.proxy), abort.signal);
    const outgoing = request(url, { method, headers, ca, agent, signal: abort.signal });
    // The server acts only on a whole request.
    outgoing.once('finish', () => (sent = true));
    const response = await responseTo(outgoing, exchange.body);
    return {
      status: response.statusCode ?? 0,
      headers: response.headers,
      text: await readBody(response, exchange),
    };
  } catch (cause) {
    if (cause instanceof ApiError) throw cause;
    const why = abort.signal.aborted ? `no answer within ${timeoutMs / 1000} s` : describe(cause);
    throw new ApiError('unreachable', `Cannot reach ${url.origin}: ${why}.`, { cause, mayHaveActed: sent });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
}

function responseTo(request: ClientRequest, body: string | undefined): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    request.on('response', resolve).on('error', reject).end(body);
  });
}

async function readBody(response: IncomingMessage, { maxBytes, take }: Exchange): Promise<string> {
  if (take && response.statusCode === 200) return take(response).then(() => '');
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes)
      throw new ApiError('too-large', `The server's reply is over the limit of ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

async function proxyAgent(proxy: string, signal: AbortSignal): Promise<Agent | undefined> {
  if (!proxy) return undefined;
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  return new HttpsProxyAgent(proxy, { signal });
}

function describe(cause: unknown): string {
  const { code, message } = cause as NodeJS.ErrnoException;
  if (code === 'ECONNREFUSED') return 'the connection was refused';
  if (code === 'ENOTFOUND') return 'the name does not resolve';
  if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code ?? '')) {
    return `its certificate is not trusted (${message}); pass the private authority with --ca`;
  }
  return message || String(code);
}
