import type { Exception } from '@lockstep/protocol';
import type { ExceptionKind } from '@lockstep/model';
import { visible } from '../parts/text.js';

export const EXCEPTION_STATE_LABELS: Record<Exception['state'], string> = {
  pending: 'Waiting',
  approved: 'Granted',
  denied: 'Denied',
  revoked: 'Revoked',
  expired: 'Expired',
  settled: 'Settled',
};

const OPENINGS: Record<ExceptionKind, (opens: string) => string> = {
  domain: (host) => `Connect to ${host}`,
  read: (path) => `Read ${path}`,
  command: (pattern) => `Run ${pattern} outside the sandbox`,
};

/** It names what the lease would carry, which for a path can be more than was asked for. */
export function openingOf({ kind, opens }: Exception): string {
  return OPENINGS[kind](visible(opens));
}
