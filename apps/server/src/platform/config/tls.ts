import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { LockstepError } from '@lockstep/model';
import type { Tls } from './server-config.js';

/** Reads the certificate and its key, and checks that they belong together. */
export function readTls(certFile: string | undefined, keyFile: string | undefined): Tls | undefined {
  if (!certFile && !keyFile) return undefined;
  if (!certFile || !keyFile)
    throw new LockstepError('cannot-start', 'Set both LOCKSTEP_TLS_CERT and LOCKSTEP_TLS_KEY, or neither.');
  const cert = readPem('LOCKSTEP_TLS_CERT', certFile, 'a certificate', (pem) => new X509Certificate(pem));
  const key = readPem('LOCKSTEP_TLS_KEY', keyFile, 'an unencrypted private key', createPrivateKey);
  if (!cert.parsed.checkPrivateKey(key.parsed)) {
    throw new LockstepError(
      'cannot-start',
      'LOCKSTEP_TLS_KEY is not the key of the first certificate in LOCKSTEP_TLS_CERT.',
    );
  }
  return { cert: cert.pem, key: key.pem };
}

function readPem<T>(
  variable: string,
  file: string,
  what: string,
  parse: (pem: string) => T,
): { pem: string; parsed: T } {
  let pem: string;
  try {
    pem = readFileSync(file, 'utf8');
  } catch (error) {
    // The value is left out, since it may be the key itself in place of a path.
    const { code } = error as NodeJS.ErrnoException;
    throw new LockstepError(
      'cannot-start',
      `${variable} must be the path of a file that this account can read (${code}).`,
    );
  }
  try {
    return { pem, parsed: parse(pem) };
  } catch {
    throw new LockstepError('cannot-start', `${variable}: ${file} does not hold ${what} in PEM form.`);
  }
}
