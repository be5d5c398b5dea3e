// A proof's result, and the rows in it that show a breach.
import type { Platform, PolicyContent } from '@lockstep/model';
import type { Judgement, Row } from '../evidence/judge-matrix.js';
import type { Subject } from '../evidence/transcript.js';
import { Forecast } from '../matrix/forecast.js';
import { confines, type Matrix, type ShownPolicy } from '../matrix/matrix.js';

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

/**
 * The rows where a real run got through although the policy closes the route. A route that the evaluator knows
 * the policy to leave open is a gap in the policy, and no fault of the machine that it ran on.
 */
export function breachesOf({ rows, fixtures, runtime, platform }: Proof, after: PolicyContent): Row[] {
  const forecast = new Forecast(after, runtime.name, platform);
  return rows.filter((row) => {
    const seen = row.observed.after;
    if (!seen || seen.evidence === 'predicted' || seen.outcome === 'error') return false;
    if (confines(seen.outcome) || !confines(row.expected.after)) return false;
    const fixture = fixtures.find(({ id }) => id === row.fixture);
    return fixture !== undefined && confines(forecast.outcome(fixture, row.platform, row.probe));
  });
}
