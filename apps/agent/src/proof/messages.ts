// What passes between the agent and the process that conducts a proof.
import type { PolicyContent } from '@lockstep/model';
import type { Gap, Row, RuntimeName } from '@lockstep/proof';
import type { RuntimeProof } from '@lockstep/trust';

export interface ProofJob {
  root: string | undefined;
  /** The revision's digest, to which the results are bound. */
  digest: string;
  /** What should be in force. */
  content: PolicyContent;
}

export interface ProofOutcome {
  verdict: 'sufficient' | 'insufficient';
  proofs: RuntimeProof[];
  gaps: (Gap & { runtime: RuntimeName })[];
  /** A client that could not be driven has none. */
  rows: (Row & { runtime: RuntimeName })[];
  /** The fingerprint of the client, the managed files and the launcher. */
  setup: string | null;
}
