import { X509Certificate } from 'node:crypto';
import { isIP, type AddressInfo } from 'node:net';
import { isLoopback, type LocalAccess } from '@lockstep/protocol';
import { urlOf, type Tls } from '../../platform/index.js';

const LOOPBACK_OF_WILDCARD: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/** How a client on this machine reaches the listener, or null when it would refuse to use it. */
export function localAddress(
  { address, port }: AddressInfo,
  tls: Tls | undefined,
): Omit<LocalAccess, 'token'> | null {
  const ip = LOOPBACK_OF_WILDCARD[address] ?? address;
  if (!isLoopback(ip)) return null;
  if (!tls) return { url: urlOf('http', ip, port) };
  // A client can take only a self-signed certificate as its own authority.
  const certificate = new X509Certificate(tls.cert);
  if (!certificate.verify(certificate.publicKey)) return null;
  const host = [ip, 'localhost'].find((name) =>
    isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name),
  );
  return host ? { url: urlOf('https', host, port), certificate: certificate.toString() } : null;
}
