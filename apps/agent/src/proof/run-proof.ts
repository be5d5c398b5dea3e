import { fork } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { join } from 'node:path';
import type { ProofJob, ProofOutcome } from './messages.js';
import { notProved } from './summary.js';

const LIMIT_MS = 5 * 60_000;

export interface ProofOptions {
  /** Ends the proof. The promise then rejects, once everything is cleared away. */
  signal?: AbortSignal;
  /** Gives way to other work on the machine. */
  background?: boolean;
}

/** Proves in a process of its own, so that the agent stays free. A proof that cannot run is "not proved". */
export async function runProof(job: ProofJob, { signal, background }: ProofOptions): Promise<ProofOutcome> {
  signal?.throwIfAborted();
  const { PATH, TMPDIR, SystemRoot } = process.env;
  const child = fork(join(__dirname, 'conductor.cjs'), {
    cwd: '/',
    env: { PATH, TMPDIR, SystemRoot },
    execArgv: [],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    timeout: LIMIT_MS,
  });
  if (background && child.pid) giveWay(child.pid);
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

function giveWay(pid: number): void {
  try {
    setPriority(pid, constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // The agent itself runs lower already.
  }
}
