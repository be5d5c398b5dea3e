import { sha256Hex, type Trust } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { contentInForce } from '../state/exceptions-in-force.js';
import type { ProofJob } from './messages.js';

export interface Subject extends Omit<ProofJob, 'root'> {
  /** Changes whenever what should be in force does. */
  fingerprint: string;
}

/** What the device should prove. Null when it has no policy. */
export function subjectOf(root: Root, trust: Trust | null): Subject | null {
  if (!trust?.grant) return null;
  const { policy, revision } = trust.grant;
  const inForce = contentInForce(root, trust, trust.grant);
  // The tests were written for the policy without exceptions, and one may rightly contradict them.
  const content = inForce === revision.content ? inForce : { ...inForce, tests: [] };
  return { digest: policy.digest, content, fingerprint: sha256Hex(JSON.stringify([policy, content])) };
}
