import {
  ApiError,
  RouteCaller,
  type Outgoing,
  type Reply,
  type RequestOf,
  type Route,
} from '@lockstep/protocol';
import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';

/** The typed client on `fetch`. The browser adds the session's cookie, which no script can read. */
export class BrowserClient extends RouteCaller {
  /** Sent with every call: the session's CSRF token, or a token that is signing in. */
  constructor(public headers: Record<string, string> = {}) {
    super(location.origin);
  }

  /** A file that a GET route serves. A refusal is an `ApiError`, and never a saved file. */
  async file<R extends Route>(route: R, request: RequestOf<R>): Promise<Blob> {
    return reach(async () => {
      const response = await fetch(this.urlOf(route, request));
      if (response.status !== 200) throw this.errorFor(await replyOf(response));
      return response.blob();
    });
  }

  protected exchange({ url, method, headers, body, timeoutMs, signal }: Outgoing): Promise<Reply> {
    const stop = AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]);
    return reach(async () =>
      replyOf(await fetch(url, { method, body, headers: { ...headers, ...this.headers }, signal: stop })),
    );
  }
}

export const api = new BrowserClient();

export function isSignedOut(error: unknown): boolean {
  return error instanceof ApiError && error.details.status === 401;
}

async function reach<T>(attempt: () => Promise<T>): Promise<T> {
  try {
    return await attempt();
  } catch (cause) {
    if (cause instanceof ApiError) throw cause;
    throw new ApiError('unreachable', 'The server did not answer. Check your connection.', { cause });
  }
}

async function replyOf(response: Response): Promise<Reply> {
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    text: await response.text(),
  };
}

export const SESSION_KEY = ['session'];

/** Any refused call may mean that the session has ended. */
function onError(error: Error): void {
  if (isSignedOut(error)) void queries.invalidateQueries({ queryKey: SESSION_KEY });
}

export const queries = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  defaultOptions: {
    // A server on this machine or network answers while the browser calls itself offline.
    queries: { retry: false, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});
