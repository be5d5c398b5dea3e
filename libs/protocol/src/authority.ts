import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { ApiError } from './api-error.js';

/** Reads the certificate authorities in a PEM or DER file, as PEM. */
export function readAuthority(file: string): string {
  try {
    const bytes = readFileSync(file);
    const blocks = bytes.toString().match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [
      bytes,
    ];
    return blocks.map((block) => new X509Certificate(block).toString()).join('');
  } catch (cause) {
    const why = (cause as NodeJS.ErrnoException).syscall
      ? (cause as Error).message
      : 'it holds no certificate';
    throw new ApiError('bad-ca', `Cannot use ${file} as a certificate authority: ${why}.`, { cause });
  }
}
