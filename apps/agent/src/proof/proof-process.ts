// The process that plans a device's proof, launches its probes and judges them. It is built as `proof-process.cjs`.
// The probes themselves run further down, in private namespaces and never as root.
import { join } from 'node:path';
import { breachesOf, claudeCodeRunner, prove, srtRunner, type Runner } from '@lockstep/proof';
import { Root } from '../host/root.js';
import { clientSetup, fingerprintOf } from './client-setup.js';
import { deviceLauncher } from './device-launcher.js';
import type { ProofJob, ProofOutcome } from './prove.js';
import { notProved, summarise } from './summary.js';

async function runProbes({ root, digest, content }: ProofJob, signal: AbortSignal): Promise<ProofOutcome> {
  const setup = clientSetup(Root.open(root));
  const launcher = { agent: __dirname, device: deviceLauncher(Root.open(root)) };
  const outcome: ProofOutcome = {
    verdict: 'sufficient',
    rows: [],
    gaps: [],
    proofs: [],
    setup: fingerprintOf(setup, launcher.device),
  };
  const proveOn = async (runner: Runner): Promise<void> => {
    const runtime = runner.runtime.name;
    const { proof } = await prove({ before: null, after: content }, runner, { extent: 'brief', signal });
    outcome.proofs.push(summarise(proof, breachesOf(proof, content), digest));
    outcome.gaps.push(...proof.gaps.map((gap) => ({ runtime, ...gap })));
    const driven = proof.rows.some(({ observed: { after } }) => after?.control && after.outcome !== 'error');
    if (runtime === 'claude-code' && !driven) return;
    outcome.rows.push(...proof.rows.map((row) => ({ runtime, ...row })));
    if (proof.verdict !== 'sufficient') outcome.verdict = 'insufficient';
  };

  await proveOn(srtRunner(join(__dirname, 'prover.cjs'), launcher));
  if (setup && 'obstacle' in setup) outcome.proofs.push(notProved('claude-code', digest, setup.obstacle));
  else if (setup)
    await proveOn(
      await claudeCodeRunner(setup.binary, launcher, { managedFiles: setup.managedFiles, signal }),
    );
  return outcome;
}

// However it is told to end, and if the agent dies, the scratch machines are cleared away first.
const stop = new AbortController();
for (const event of ['disconnect', 'SIGTERM', 'SIGINT', 'SIGHUP']) process.on(event, () => stop.abort());
process.once('message', (job: ProofJob) => {
  runProbes(job, stop.signal).then(
    (outcome) => process.send?.(outcome, () => process.exit(0)),
    () => process.exit(1),
  );
});
