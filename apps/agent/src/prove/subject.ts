import { sha256Hex, type Trust } from '@lockstep/trust';
import type { ProofJob } from './messages.js';

export interface Subject extends Omit<ProofJob, 'root'> {
  /** Changes whenever what should be in force does. */
  fingerprint: string;
}

/** What the device should prove. Null when it has no policy. */
export function subjectOf(trust: Trust | null): Subject | null {
  if (!trust?.grant) return null;
  const { policy, revision } = trust.grant;
  const { content } = revision;
  return { digest: policy.digest, content, fingerprint: sha256Hex(JSON.stringify([policy, content])) };
}
