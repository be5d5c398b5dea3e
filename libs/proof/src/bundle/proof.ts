import type { Platform } from '@lockstep/model';
import type { Judgement } from '../evidence/judge-matrix.js';
import type { Subject } from '../evidence/transcript.js';
import type { Matrix, ShownPolicy } from '../matrix/matrix.js';

export interface NamedPolicy extends Pick<ShownPolicy, 'name' | 'digest'> {
  /** Whether the bundle's copy lacks secrets, and so does not hash to `digest`. */
  withheld: boolean;
}

/** `matrix.json`, and what the commands print under `--json`. */
export interface Proof extends Judgement, Pick<Matrix, 'fixtures' | 'collapsed' | 'notRun'> {
  policies: { before: NamedPolicy | null; after: NamedPolicy };
  runtime: Subject['runtime'];
  platform: Platform;
  traceId: string | null;
  /** When the last launch ended. */
  recordedAt: string | null;
  /** The SHA-256 of each transcript. */
  transcripts: Record<string, string>;
}
