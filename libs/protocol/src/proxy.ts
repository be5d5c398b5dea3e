// The HTTP proxy through which a server is reached.
import { getProxyForUrl } from 'proxy-from-env';
import { ApiError } from './api-error.js';
import { isLoopback } from './server-url.js';

/**
 * The `chosen` proxy, or else what `HTTPS_PROXY` and `NO_PROXY` say. Empty for none. A proxy's loopback is not ours, so
 * loopback is always direct.
 */
export function proxyFor(server: URL, chosen: string | undefined): string {
  return isLoopback(server.hostname) ? '' : (chosen ?? getProxyForUrl(server.href));
}

/** A proxy's address in its plain form. The error does not quote it, since it may hold a password. */
export function proxyUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url && ['http:', 'https:'].includes(url.protocol) && `${url.pathname}${url.search}${url.hash}` === '/')
    return url.href.slice(0, -1);
  throw new ApiError(
    'bad-url',
    "Write a proxy's address as http://proxy.example.com:3128. PAC files and SOCKS are not supported.",
  );
}
