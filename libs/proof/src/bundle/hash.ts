import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';

export const sha256 = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex');

/** Of the value in RFC 8785 form. For a policy's content, this is its revision's digest. */
export const digestOfValue = (value: unknown): string =>
  sha256((canonicalize as unknown as (input: unknown) => string)(value));
