// A proof as files, held in memory. Where they are kept is the caller's business.
import { sha256Hex } from '@lockstep/trust';
import { digestSchema, platformSchema } from '@lockstep/model';
import * as z from 'zod';
import packageJson from '../../../../package.json' with { type: 'json' };
import type { Judgement } from '../evidence/judge-matrix.js';
import {
  digestOfValue,
  formatTranscript,
  subjectSchema,
  transcriptPath,
  type Recording,
  type Subject,
} from '../evidence/transcript.js';
import { RUNTIME_NAMES, SIDES, type Matrix, type ShownPolicy } from '../matrix/matrix.js';
import type { NamedPolicy, Proof } from './proof.js';
import { formatReport } from './report.js';

/** By path inside the bundle, with `/` between folders. */
export type BundleFiles = ReadonlyMap<string, string | Uint8Array>;

export const MANIFEST = 'manifest.json';
export const BUNDLE_LIMITS = { files: 64, bytes: 64 << 20 };
export const LOCKSTEP_VERSION: string = packageJson.version;
/** Every name that a bundle may hold. */
export const BUNDLE_PATH =
  /^(manifest\.json|matrix\.(json|md)|policies\/(before|after)\.json|transcripts\/[a-z-]+\.jsonl)$/;

const policySchema = z.object({ name: z.string(), digest: digestSchema });
export const manifestSchema = z.object({
  format: z.literal(1),
  lockstep: z.string(),
  policies: z.object({ before: policySchema.nullable(), after: policySchema }),
  plan: z.object({
    runtime: z.enum(RUNTIME_NAMES),
    platform: platformSchema,
    extent: z.enum(['full', 'brief']),
  }),
  /** Null for a plan. */
  run: subjectSchema.nullable(),
  /** The SHA-256 of every other file. */
  files: z.record(z.string().regex(BUNDLE_PATH), digestSchema),
});
export type Manifest = z.infer<typeof manifestSchema>;

export interface Recorded {
  subject: Subject;
  recordings: readonly Recording[];
}

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;
const hashes = (files: Iterable<readonly [string, string | Uint8Array]>): Record<string, string> =>
  Object.fromEntries(
    [...files].sort(([a], [b]) => (a < b ? -1 : 1)).map(([path, content]) => [path, sha256Hex(content)]),
  );

export function describeProof(
  matrix: Matrix,
  { verdict, ...judgement }: Judgement,
  run: Recorded | null,
  files: BundleFiles,
): Proof {
  const named = ({ name, digest, content }: ShownPolicy): NamedPolicy => ({
    name,
    digest,
    withheld: digestOfValue(content) !== digest,
  });
  const { before, after, platform, fixtures, collapsed, notRun } = matrix;
  return {
    verdict,
    policies: { before: before && named(before), after: named(after) },
    runtime: run?.subject.runtime ?? { name: matrix.runtime, version: null },
    platform,
    traceId: run?.subject.traceId ?? null,
    recordedAt:
      run?.recordings
        .map(({ end }) => end.time)
        .sort()
        .at(-1) ?? null,
    ...judgement,
    fixtures,
    collapsed,
    notRun,
    transcripts: hashes([...files].filter(([path]) => path.startsWith('transcripts/'))),
  };
}

/** `run` is null for a plan. */
export function makeBundle(
  matrix: Matrix,
  judgement: Judgement,
  run: Recorded | null,
): { proof: Proof; files: Map<string, string> } {
  const files = new Map(run?.recordings.map((each) => [transcriptPath(each.launch), formatTranscript(each)]));
  const proof = describeProof(matrix, judgement, run, files);
  for (const side of SIDES) {
    const policy = matrix[side];
    if (policy) files.set(`policies/${side}.json`, json(policy.content));
  }
  files.set('matrix.json', json(proof)).set('matrix.md', formatReport(proof));
  const { before, after, runtime, platform, extent } = matrix;
  const manifest: Manifest = {
    format: 1,
    lockstep: LOCKSTEP_VERSION,
    policies: { before: before && policySchema.parse(before), after: policySchema.parse(after) },
    plan: { runtime, platform, extent },
    run: run?.subject ?? null,
    files: hashes(files),
  };
  return { proof, files: files.set(MANIFEST, json(manifest)) };
}
