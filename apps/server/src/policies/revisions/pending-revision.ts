import type { PolicySource } from '@lockstep/policy';
import type { RevisionSummary } from '@lockstep/protocol';
import type { PolicyRef } from '@lockstep/model';
import type { LivePolicy } from './policy.entity.js';

/** A policy as a publish would leave it. Its revision is stored, and is not yet in force. */
export interface PendingRevision extends Omit<LivePolicy, 'publishedAt'> {
  source: PolicySource;
  /** The revision that it follows. */
  before: PolicyRef | null;
  /** Whether its own text changed, and not only an ancestor's. */
  edited: boolean;
  cause: RevisionSummary['cause'];
  restored: number | null;
}

export function isRevised({ digest, before }: PendingRevision): boolean {
  return digest !== before?.digest;
}

/** Who makes a change, and when. */
export interface Act {
  actor: string;
  now: Date;
}
