import type { PolicyContent } from '@lockstep/model';
import type { Proof } from '../bundle/proof.js';
import { Forecast } from '../matrix/forecast.js';
import { confines } from '../matrix/matrix.js';
import type { Row } from './judge-matrix.js';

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
