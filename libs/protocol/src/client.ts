import { RouteCaller, type Outgoing } from './route-caller.js';
import type { Route } from './route.js';
import { serverUrl } from './server-url.js';
import { send, type Reply } from './transport.js';

export interface Connection {
  url: string;
  /** A person's token or a device's credential. Public routes are called without it. */
  token?: string | undefined;
  ca?: string | undefined;
  /** Used in the place of `HTTPS_PROXY` and `NO_PROXY`. */
  proxy?: string | undefined;
  maxReplyBytes?: number;
}

/** The client of the programs that run on Node. */
export class Client extends RouteCaller {
  constructor(private readonly connection: Connection) {
    super(serverUrl(connection.url));
  }

  protected exchange(request: Outgoing, { access }: Route): Promise<Reply> {
    const { token, ca, proxy, maxReplyBytes = 64 * 1024 * 1024 } = this.connection;
    const bearer = token !== undefined && access !== 'public' && { authorization: `Bearer ${token}` };
    return send({
      ...request,
      headers: { ...request.headers, ...bearer },
      ca,
      proxy,
      maxBytes: maxReplyBytes,
    });
  }
}
