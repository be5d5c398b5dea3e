// Checks a bundle without trusting it: the matrix is planned again from its policies, and judged again from its transcripts.
import { sha256Hex } from '@lockstep/trust';
import { policyContentSchema, type PolicyContent } from '@lockstep/model';
import * as z from 'zod';
import { judgeMatrix, pendingJudgement } from '../evidence/judge-matrix.js';
import { objectionTo } from '../evidence/observe.js';
import {
  bindingOf,
  digestOfValue,
  parseTranscript,
  transcriptPath,
  type Recording,
  type Subject,
} from '../evidence/transcript.js';
import { launchesOf, SIDES, type Matrix, type ShownPolicy, type Side } from '../matrix/matrix.js';
import { planMatrix } from '../matrix/plan-matrix.js';
import {
  describeProof,
  LOCKSTEP_VERSION,
  MANIFEST,
  manifestSchema,
  type BundleFiles,
  type Manifest,
} from './bundle.js';
import type { Proof } from './proof.js';
import { formatReport, UNSIGNED } from './report.js';
import { showPolicy, WITHHELD } from './scrub.js';

export interface BundleProblem {
  code:
    | 'unreadable'
    | 'altered'
    | 'unlisted'
    | 'other-policy'
    | 'refused-recording'
    | 'misreported'
    | 'only-a-plan';
  file: string;
  message: string;
}

export interface Verification extends Partial<Omit<Proof, 'verdict' | 'rows'>> {
  /** `sufficient` means that the bundle has no problems and its evidence has no gap. */
  verdict: 'sufficient' | 'insufficient';
  rows: Proof['rows'];
  problems: BundleProblem[];
  /** What this check cannot tell. */
  caveats: string[];
}

/** The policies that the bundle must be about, where the caller has them. `before: null` demands that it has none. */
export type ExpectedPolicies = Partial<Record<Side, PolicyContent | null>>;
type Say = (code: BundleProblem['code'], file: string, message: string) => void;

const claimSchema = z.looseObject({
  verdict: z.unknown(),
  rows: z.array(z.looseObject({ id: z.string(), status: z.unknown() })),
});

/** Never throws on a bad bundle, and runs nothing. */
export function verifyBundle(files: BundleFiles, expected: ExpectedPolicies = {}): Verification {
  const problems: BundleProblem[] = [];
  const say: Say = (code, file, message) =>
    void problems.push({ code, file, message: `${file} ${message}.` });
  const unusable: Verification = { verdict: 'insufficient', rows: [], problems, caveats: [UNSIGNED] };
  const manifest = parse(files, MANIFEST, manifestSchema, say);
  if (!manifest) return unusable;
  for (const [path, hash] of Object.entries(manifest.files)) {
    const content = files.get(path);
    if (content === undefined) say('altered', path, 'is missing');
    else if (sha256Hex(content) !== hash) {
      const onlyLineEnds = sha256Hex(textOf(files, path).replaceAll('\r\n', '\n')) === hash;
      const hint = onlyLineEnds ? ': an editor or git has changed its line ends or encoding' : '';
      say('altered', path, `does not have the hash that the manifest gives${hint}`);
    }
  }
  for (const path of files.keys()) {
    if (path !== MANIFEST && !Object.hasOwn(manifest.files, path))
      say('unlisted', path, 'is not in the manifest');
  }
  const [before, after] = SIDES.map((side) => policyOf(files, manifest, side, expected[side], say));
  if (!after || before === undefined) return unusable;

  let matrix: Matrix;
  try {
    matrix = planMatrix({ before, after, ...manifest.plan });
  } catch (error) {
    say('unreadable', 'policies/after.json', `cannot be planned from: ${(error as Error).message}`);
    return unusable;
  }
  const subject = manifest.run;
  if (!subject) say('only-a-plan', MANIFEST, 'is that of a plan: nothing was run');
  else if (subject.runtime.name !== matrix.runtime || subject.platform !== matrix.platform)
    say('misreported', MANIFEST, 'names one runtime or platform for the plan, and another for the run');
  const run = subject && { subject, recordings: recordingsOf(files, matrix, subject, say) };
  const judgement = run ? judgeMatrix(matrix, run.subject, run.recordings) : pendingJudgement(matrix);
  const proof = describeProof(matrix, judgement, run, files);
  compareClaims(files, proof, manifest.lockstep === LOCKSTEP_VERSION, say);

  const unchecked = SIDES.filter((side) => proof.policies[side]?.withheld && !expected[side]).map(
    (side) =>
      `Secrets are withheld from policies/${side}.json, so its digest can be checked only against the policy itself.`,
  );
  const verdict = problems.length === 0 && proof.verdict === 'sufficient' ? 'sufficient' : 'insufficient';
  return { ...proof, verdict, problems, caveats: [UNSIGNED, ...unchecked] };
}

/** What a bundle claims to be about. Nothing in it is checked but its form. */
export function manifestOf(files: BundleFiles): Manifest | undefined {
  return parse(files, MANIFEST, manifestSchema, () => undefined);
}

const textOf = (files: BundleFiles, path: string): string =>
  new TextDecoder().decode(Buffer.from(files.get(path) ?? ''));

function parse<T>(files: BundleFiles, path: string, schema: z.ZodType<T>, say: Say): T | undefined {
  try {
    return schema.parse(JSON.parse(textOf(files, path)));
  } catch (error) {
    const why =
      error instanceof z.ZodError
        ? `has no form that this version knows, at "${error.issues[0]?.path.join('.')}"`
        : 'is not JSON';
    say('unreadable', path, files.has(path) ? why : 'is missing');
    return undefined;
  }
}

/** Null where the bundle has no such side, undefined where it cannot be read. */
function policyOf(
  files: BundleFiles,
  { policies }: Manifest,
  side: Side,
  expected: PolicyContent | null | undefined,
  say: Say,
): ShownPolicy | null | undefined {
  const [named, path] = [policies[side], `policies/${side}.json`];
  const wanted = expected && showPolicy(expected);
  if (wanted !== undefined && wanted?.digest !== named?.digest)
    say(
      'other-policy',
      MANIFEST,
      `has ${named?.digest ?? 'no policy'} as ${side.toUpperCase()}, and ${wanted?.digest ?? 'none'} is wanted`,
    );
  if (!named) return null;
  const content = parse(files, path, policyContentSchema, say);
  if (!content) return undefined;
  const shown = digestOfValue(content);
  const agrees =
    wanted?.digest === named.digest
      ? shown === digestOfValue(wanted.content)
      : shown === named.digest || textOf(files, path).includes(WITHHELD);
  if (!agrees || content.name !== named.name)
    say('other-policy', path, `is not the policy with the digest ${named.digest}`);
  return { ...named, content };
}

function recordingsOf(files: BundleFiles, matrix: Matrix, subject: Subject, say: Say): Recording[] {
  const bindings = new Map(
    launchesOf(matrix)
      .map((launch) => bindingOf(matrix, subject, launch))
      .map((each) => [transcriptPath(each), each]),
  );
  for (const path of files.keys()) {
    if (path.startsWith('transcripts/') && !bindings.has(path))
      say('refused-recording', path, 'is of no launch that these policies call for');
  }
  return [...bindings].flatMap(([path, binding]) => {
    const recording = parseTranscript(textOf(files, path));
    const objection = recording
      ? objectionTo(recording, binding, subject)
      : files.has(path)
        ? 'is not a whole transcript'
        : 'is called for, and absent';
    if (objection) say('refused-recording', path, objection);
    return recording && !objection ? [recording] : [];
  });
}

/** Wording may differ between versions, so the text is compared exactly only for a bundle that this version made. */
function compareClaims(files: BundleFiles, proof: Proof, sameVersion: boolean, say: Say): void {
  const claim = parse(files, 'matrix.json', claimSchema, say);
  if (!claim) return;
  const claimed = new Map(claim.rows.map(({ id, status }) => [id, status]));
  const some = (rows: Proof['rows']): string =>
    `${rows
      .slice(0, 5)
      .map(({ id }) => id)
      .join(', ')}${rows.length > 5 ? ` and ${rows.length - 5} more` : ''}`;
  const dropped = proof.rows.filter(({ id }) => !claimed.has(id));
  const otherwise = proof.rows.filter(({ id, status }) => claimed.has(id) && claimed.get(id) !== status);
  const faults = [
    dropped.length > 0 && `lacks rows that these policies call for: ${some(dropped)}`,
    otherwise.length > 0 && `gives rows another status than the transcripts do: ${some(otherwise)}`,
    claim.verdict !== proof.verdict && `does not give the verdict that the transcripts do, ${proof.verdict}`,
  ].filter((fault) => fault !== false);
  const same = (key: keyof Proof): boolean => digestOfValue(claim[key] ?? null) === digestOfValue(proof[key]);
  const keys = sameVersion
    ? (Object.keys(proof) as (keyof Proof)[])
    : (['policies', 'runtime', 'locks', 'transcripts'] as const);
  const differing = keys.filter((key) => !same(key));
  if (faults.length === 0 && differing.length > 0)
    faults.push(`differs from the evidence in ${differing.join(', ')}`);
  for (const fault of faults) say('misreported', 'matrix.json', fault);
  const report = textOf(files, 'matrix.md');
  const expected = formatReport(proof);
  const fits = sameVersion ? report === expected : report.split('\n')[0] === expected.split('\n')[0];
  if (faults.length === 0 && !fits)
    say('misreported', 'matrix.md', 'is not the report that the evidence gives');
}
