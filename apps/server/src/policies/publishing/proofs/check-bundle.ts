// Whether a bundle proves one of a publish's policies. It is planned and judged again; no probe runs.
import type { PolicyContent, PolicyRef } from '@lockstep/model';
import { BUNDLE_LIMITS, MANIFEST, manifestOf, verifyBundle } from '@lockstep/proof';
import type { AttachedProof, ProofBundle } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { ApiProblem } from '../../../platform/index.js';

const REASONS_SHOWN = 3;

export interface CheckedBundle extends PolicyRef {
  hash: string;
  facts: Omit<AttachedProof, 'attachedBy' | 'attachedAt'>;
  files: ProofBundle;
}

export function checkBundle(
  bundle: ProofBundle,
  policies: readonly (PolicyRef & { content: PolicyContent })[],
): CheckedBundle {
  const files = new Map(Object.entries(bundle));
  const manifest = files.size <= BUNDLE_LIMITS.files ? manifestOf(files) : undefined;
  if (!manifest) throw refusal(`A proof has no ${MANIFEST} that this server can read, or too many files.`);
  const { after, before } = manifest.policies;
  const policy = policies.find(({ name }) => name === after.name);
  if (!policy) throw refusal(`A proof is of "${after.name}", which is no part of this publish.`);
  const { name, revision, digest, content } = policy;
  if (after.digest !== digest) {
    throw refusal(
      `The proof of ${name} is for the digest ${after.digest}, and the policy has ${digest}. Prove this file again, with the parents that it is published against.`,
    );
  }
  if (manifest.plan.extent !== 'full')
    throw refusal(`The proof of ${name} is a brief one, which tries too little.`);

  const { verdict, problems, gaps = [], rows, recordedAt = null } = verifyBundle(files, { after: content });
  if (verdict !== 'sufficient' || !manifest.run) {
    const reasons = [...problems, ...gaps].slice(0, REASONS_SHOWN).map(({ message }) => message);
    throw refusal(`The proof of ${name} is insufficient. ${reasons.join(' ')}`);
  }
  const { runtime, platform, traceId } = manifest.run;
  const facts = {
    runtime: runtime.name,
    version: runtime.version,
    platform,
    before: before?.digest ?? null,
    rows: rows.length,
    traceId,
    recordedAt,
  };
  return { name, revision, digest, hash: sha256Hex(files.get(MANIFEST) ?? ''), facts, files: bundle };
}

function refusal(why: string): ApiProblem {
  return new ApiProblem('proof-refused', why);
}
