// Every call to one forge: where it may go, conditional requests, rate limits and paging.
import type { IncomingHttpHeaders } from 'node:http';
import { LockstepError } from '@lockstep/model';
import { send, type FORGE_FAILURES, type Reply } from '@lockstep/protocol';
import type * as z from 'zod';
import type { ForgeConfig } from '../../platform/index.js';

const TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const MAX_REDIRECTS = 3;
const MAX_PAGES = 10;
const MAX_REMEMBERED = 20_000;
/** GitHub asks for at least a minute when it names no time, and longer each time. */
const LEAST_PAUSE_MS = 60_000;
const MAX_PAUSE_MS = 3_600_000;

type FailureCode = (typeof FORGE_FAILURES)[number];

/** It carries a code alone, so that nothing of a request or its token can reach a log. */
export class ForgeFailure extends LockstepError {
  declare readonly code: FailureCode;

  constructor(code: FailureCode) {
    super(code, code);
  }
}

export interface Page<T> {
  value: T;
  next: string | undefined;
  /** Whether the forge redirected, as it does for a repository that was renamed. */
  moved: boolean;
}

export class ForgeClient {
  /** Only what the schema kept of each reply, least recently used first. */
  private readonly remembered = new Map<string, { etag: string; page: Page<unknown> }>();
  private pausedUntil = 0;
  private pauseMs = LEAST_PAUSE_MS;

  constructor(
    readonly config: ForgeConfig,
    private readonly now: () => number = Date.now,
  ) {}

  /** Always asks the forge. An unchanged answer comes as a 304, which GitHub does not count against the limit. */
  async get<T>(url: string, headers: Record<string, string>, schema: z.ZodType<T>): Promise<Page<T>> {
    const known = this.remembered.get(url);
    const { reply, moved } = await this.follow(url, {
      ...headers,
      ...(known && { 'if-none-match': known.etag }),
    });
    const page = known && reply.status === 304 ? (known.page as Page<T>) : pageOf(reply, schema);
    const etag = reply.headers.etag ?? (reply.status === 304 ? known?.etag : undefined);
    this.remembered.delete(url);
    if (etag) this.remembered.set(url, { etag, page });
    if (this.remembered.size > MAX_REMEMBERED)
      this.remembered.delete(this.remembered.keys().next().value ?? '');
    return { ...page, moved };
  }

  /** A list that does not end is a failure: an open pull request could be on the page that was not read. */
  async list<T>(
    url: string,
    headers: Record<string, string>,
    schema: z.ZodType<T[]>,
  ): Promise<{ items: T[]; moved: boolean }> {
    const pages: Page<T[]>[] = [];
    for (let next: string | undefined = url; next !== undefined; next = pages.at(-1)?.next) {
      if (pages.length === MAX_PAGES) throw new ForgeFailure('bad_reply');
      pages.push(await this.get(this.within(next, url).href, headers, schema));
    }
    return { items: pages.flatMap(({ value }) => value), moved: pages.some(({ moved }) => moved) };
  }

  private async follow(
    start: string,
    headers: Record<string, string>,
  ): Promise<{ reply: Reply; moved: boolean }> {
    let url = this.within(start, start);
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (this.now() < this.pausedUntil) throw new ForgeFailure('rate_limited');
      const limits = { maxBytes: MAX_REPLY_BYTES, timeoutMs: TIMEOUT_MS, signal: undefined };
      const reply = await send({
        method: 'GET',
        url,
        headers,
        body: undefined,
        ca: undefined,
        ...limits,
      }).catch(() => {
        throw new ForgeFailure('unavailable');
      });
      this.heedLimits(reply);
      const { location } = reply.headers;
      if (![301, 302, 307, 308].includes(reply.status) || !location) return { reply, moved: redirects > 0 };
      url = this.within(location, url.href);
    }
    throw new ForgeFailure('bad_reply');
  }

  /** The token goes to the configured scheme, host and port, and nowhere else. */
  private within(link: string, base: string): URL {
    const url = URL.canParse(link, base) ? new URL(link, base) : null;
    if (url?.origin !== new URL(this.config.api).origin || url.username) throw new ForgeFailure('bad_reply');
    return url;
  }

  private heedLimits({ status, headers, text }: Reply): void {
    const asked = this.askedPauseMs(headers);
    const limited = status === 429 || (status === 403 && (asked !== null || /rate limit/i.test(text)));
    const pause = asked ?? (limited ? this.pauseMs : 0);
    if (pause > 0) this.pausedUntil = this.now() + Math.min(pause, MAX_PAUSE_MS);
    this.pauseMs = limited ? Math.min(this.pauseMs * 2, MAX_PAUSE_MS) : LEAST_PAUSE_MS;
    if (limited) throw new ForgeFailure('rate_limited');
  }

  /** GitHub's headers start with `x-`, and GitLab's do not. */
  private askedPauseMs(headers: IncomingHttpHeaders): number | null {
    const header = (name: string): number => Number(headers[`x-${name}`] ?? headers[name] ?? NaN);
    if (header('retry-after') >= 0) return header('retry-after') * 1000;
    if (header('ratelimit-remaining') !== 0) return null;
    return header('ratelimit-reset') > 0 ? header('ratelimit-reset') * 1000 - this.now() : LEAST_PAUSE_MS;
  }
}

function pageOf<T>({ status, headers, text }: Reply, schema: z.ZodType<T>): Page<T> {
  if (status === 404) throw new ForgeFailure('not_found');
  if (status === 401 || status === 403) throw new ForgeFailure('refused');
  if (status !== 200) throw new ForgeFailure(status >= 500 ? 'unavailable' : 'bad_reply');
  try {
    const next = /<([^>]+)>;\s*rel="next"/.exec(String(headers.link))?.[1];
    return { value: schema.parse(JSON.parse(text)), next, moved: false };
  } catch {
    throw new ForgeFailure('bad_reply');
  }
}
