// What Node's HTTP server refuses by itself, before or beside any route.
import { readFileSync } from 'node:fs';
import type { Server, ServerOptions, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { ApiProblem, invalidField } from '../api-problem.js';
import type { Log } from '../log.js';
import { detailsOf } from './problem-filter.js';
import { REQUEST_LIMITS } from './request-limits.js';

/** How long a sender of a malformed request has to read the reply. */
const LINGER_MS = 1000;

/** For the database, the log and calls to other servers. */
const SPARE_FILES = 128;
const WARN_EVERY_MS = 60_000;

/**
 * Turns connections away before they use up the files that the process may open, which would cut it off from its
 * database. Only Linux says how many that is.
 */
export function keepFilesSpare(server: Server, log: Log): void {
  const files = fileLimit();
  if (!(files > 2 * SPARE_FILES)) return;
  server.maxConnections = files - SPARE_FILES;
  let warnedAt = -Infinity;
  server.on('drop', () => {
    if (performance.now() - warnedAt < WARN_EVERY_MS) return;
    warnedAt = performance.now();
    log.warn(
      { files },
      'turning connections away for lack of open files: raise `ulimit -n`, or add a replica',
    );
  });
}

function fileLimit(): number {
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1]);
  } catch {
    return NaN;
  }
}

/** The timeouts are for receiving a request. A parked poll's wait and a download are not counted. */
export function connectionLimits(
  requestMs: number,
): ServerOptions & { requestTimeout: number; headersTimeout: number } {
  return {
    maxHeaderSize: REQUEST_LIMITS.headBytes,
    requestTimeout: requestMs,
    headersTimeout: Math.min(REQUEST_LIMITS.headMs, requestMs),
    connectionsCheckingInterval: 1000,
  };
}

/** A listener for `clientError`. */
export function connectionRefuser(requestMs: number): (error: NodeJS.ErrnoException, socket: Duplex) => void {
  return ({ code = '' }, socket) => {
    const malformed = code.startsWith('HPE_');
    // The parser fails again on each chunk that follows.
    if (malformed && socket.writableEnded) return;
    const problem = problemOf(code, requestMs);
    const reply = Reflect.get(socket, '_httpMessage') as ServerResponse | null | undefined;
    if (!problem || !socket.writable || reply?.headersSent) return void socket.destroy();
    socket.end(replyTo(problem));
    // Closing while the client still sends would make it lose the reply. A request that timed out is closed at
    // once all the same, so that the rest of it is not served.
    if (malformed) setTimeout(() => socket.destroy(), LINGER_MS).unref();
    else socket.destroy();
  };
}

function problemOf(code: string, requestMs: number): ApiProblem | null {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') {
    const { headersTimeout } = connectionLimits(requestMs);
    return new ApiProblem(
      'too-slow',
      `The request came too slowly. Its headers must arrive within ${headersTimeout / 1000} s, and all of it within ${requestMs / 1000} s.`,
    );
  }
  if (code === 'HPE_HEADER_OVERFLOW') {
    const detail = `The URL and headers together are over the limit of ${REQUEST_LIMITS.headBytes} bytes.`;
    return new ApiProblem('headers-too-large', detail);
  }
  return code.startsWith('HPE_') ? invalidField('request', `it is not valid HTTP (${code})`) : null;
}

function replyTo(problem: ApiProblem): string {
  const details = detailsOf(problem);
  const body = JSON.stringify(details);
  return [
    `HTTP/1.1 ${details.status} ${details.title}`,
    'content-type: application/problem+json; charset=utf-8',
    `content-length: ${Buffer.byteLength(body)}`,
    'cache-control: no-store',
    'connection: close',
    '',
    body,
  ].join('\r\n');
}
