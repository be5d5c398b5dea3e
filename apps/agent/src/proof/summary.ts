// From the rows of one runtime to what a report says of them.
import { mapLocks } from '@lockstep/model';
import type { Proof, Row } from '@lockstep/proof';
import { MAX_PROOF_REASON, type RuntimeProof } from '@lockstep/trust';

/** A client's own messages may quote a managed file, so they stay out of reports. */
const UNDRIVEN =
  'The client could not be driven through every probe. For its own words, run: lockstep-agent prove';

/** @param breaches The rows that got through, although the policy closes their route. */
export function summarise(proof: Proof, breaches: readonly Row[], digest: string): RuntimeProof {
  const { runtime, verdict, gaps } = proof;
  const ranAt = new Date().toISOString();
  const gap = gaps.find(({ rows }) => breaches.some(({ id }) => rows.includes(id))) ?? gaps[0];
  const quotesClient = runtime.name === 'claude-code' && gap?.code === 'not-shown';
  return {
    runtime: runtime.name,
    version: runtime.version,
    digest,
    ranAt,
    result: breaches.length > 0 ? 'failed' : verdict === 'sufficient' ? 'proved' : 'not-proved',
    reason: gap ? shortened(quotesClient ? UNDRIVEN : gap.message) : null,
    locks: mapLocks((name) => {
      const own = proof.locks[name];
      const breached = breaches.some(({ lock }) => lock === name);
      const result = breached ? 'failed' : own === 'failed' ? 'not-proved' : own;
      return { result, provedAt: result === 'proved' ? ranAt : null };
    }),
  };
}

export function notProved(runtime: string, digest: string, reason: string): RuntimeProof {
  return {
    runtime,
    version: null,
    digest,
    ranAt: new Date().toISOString(),
    result: 'not-proved',
    reason: shortened(reason),
    locks: mapLocks(() => ({ result: 'not-proved', provedAt: null })),
  };
}

const shortened = (text: string): string => text.replace(/\s+/g, ' ').slice(0, MAX_PROOF_REASON);
