// Proves the device's policy: has a child process run probes in the real sandbox, and stores what they showed.
import { fork } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { join } from 'node:path';
import type { PolicyContent } from '@lockstep/model';
import type { Gap, Row, RuntimeName } from '@lockstep/proof';
import { sha256Hex, type RuntimeProof, type Trust } from '@lockstep/trust';
import type { Root } from '../host/root.js';
import { contentInForce } from '../state/exceptions-in-force.js';
import { withStateLock } from '../state/lock.js';
import { lastProofRequest, isProofRequested, writeProofRecord } from '../state/proofs.js';
import { loadPublicTrust } from '../state/stored-trust.js';
import { notProved } from './summary.js';

const LIMIT_MS = 5 * 60_000;

/** What the child process is given. It answers with a `ProofOutcome`. */
export interface ProofJob {
  root: string | undefined;
  /** The revision's digest, to which the results are bound. */
  digest: string;
  /** What should be in force. */
  content: PolicyContent;
  /** Runs the probes in a folder on the host, and not in namespaces. macOS has none. */
  onHost?: boolean;
  /** Tries a new launcher in the place of the device's. With `asCaller`, root does not give up its rights. */
  selfTest?: { asCaller: boolean };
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

export interface ProofSubject extends Pick<ProofJob, 'digest' | 'content'> {
  /** Changes whenever what should be in force does. */
  fingerprint: string;
}

export interface ProofOptions {
  /** Ends the proof. The promise then rejects, once everything is cleared away. */
  signal?: AbortSignal;
  /** Runs it at a lower priority. */
  background?: boolean;
}

/** What the device should prove. Null when it has no policy. */
export function proofSubjectOf(root: Root, trust: Trust | null): ProofSubject | null {
  if (!trust?.grant) return null;
  const { policy, revision } = trust.grant;
  const inForce = contentInForce(root, trust, trust.grant);
  // The tests were written for the policy without exceptions, and one may rightly contradict them.
  const content = inForce === revision.content ? inForce : { ...inForce, tests: [] };
  return { digest: policy.digest, content, fingerprint: sha256Hex(JSON.stringify([policy, content])) };
}

/** Only root's result is stored, and only if the policy did not change while the probes ran. */
export async function proveDevice(
  root: Root,
  { fingerprint, ...job }: ProofSubject,
  options: ProofOptions = {},
): Promise<ProofOutcome & { stored: boolean }> {
  const answers = lastProofRequest(root);
  const onHost = process.platform === 'darwin';
  const outcome = await runProof({ root: root.folder ?? undefined, onHost, ...job }, options);
  if (!root.callerIsRoot) return { ...outcome, stored: false };
  const stored = await withStateLock(root, async () => {
    const now = await loadPublicTrust(root);
    if (now.state !== 'verified' || proofSubjectOf(root, now.trust)?.fingerprint !== fingerprint)
      return false;
    const { proofs, setup } = outcome;
    writeProofRecord(root, {
      format: 1,
      at: new Date().toISOString(),
      subject: fingerprint,
      setup,
      answers,
      proofs,
    });
    return true;
  });
  return { ...outcome, stored };
}

export async function proveIfRequested(root: Root, trust: Trust | null): Promise<void> {
  const subject = isProofRequested(root) && proofSubjectOf(root, trust);
  if (subject) await proveDevice(root, subject);
}

/** Proves in a process of its own, so that the agent stays free. A proof that cannot run is "not proved". */
export async function runProof(job: ProofJob, { signal, background }: ProofOptions): Promise<ProofOutcome> {
  signal?.throwIfAborted();
  const { PATH, TMPDIR, SystemRoot } = process.env;
  const child = fork(join(__dirname, 'proof-process.cjs'), {
    cwd: '/',
    env: { PATH, TMPDIR, SystemRoot },
    execArgv: [],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    timeout: LIMIT_MS,
  });
  if (background && child.pid) lowerPriority(child.pid);
  const stop = (): void => void child.kill();
  signal?.addEventListener('abort', stop);
  const outcome = await new Promise<ProofOutcome | undefined>((resolve) => {
    let answer: ProofOutcome | undefined;
    child.on('message', (message: ProofOutcome) => (answer = message));
    child.on('error', () => resolve(undefined)).on('close', () => resolve(answer));
    if (child.connected) child.send(job, () => undefined);
  });
  signal?.removeEventListener('abort', stop);
  signal?.throwIfAborted();
  if (outcome) return outcome;
  const proofs = [notProved('srt', job.digest, 'The process that runs the probes stopped short.')];
  return { verdict: 'insufficient', rows: [], gaps: [], proofs, setup: null };
}

function lowerPriority(pid: number): void {
  try {
    setPriority(pid, constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // The agent itself runs lower already.
  }
}
