import { ApiError } from './api-error.js';

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/** A server's address without a trailing slash. Plain HTTP is accepted only on loopback. */
export function serverUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new ApiError(
      'bad-url',
      `"${text}" is not a server address. Write it as https://lockstep.example.com.`,
    );
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new ApiError('bad-url', 'A server address takes no user name, password, query or fragment.');
  }
  if (url.protocol === 'http:' && !isLoopback(url.hostname)) {
    throw new ApiError('bad-url', `Plain HTTP is accepted only on loopback. Use https://${url.host}.`);
  }
  return url.href.replace(/\/+$/, '');
}
