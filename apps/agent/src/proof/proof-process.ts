// The process that plans a device's proof, launches its probes and judges them. It is built as `proof-process.cjs`.
// The probes themselves run further down, without root's rights: in private namespaces, or in a scratch folder.
import { join } from 'node:path';
import { breachesOf, claudeCodeRunner, hostRunner, prove, srtRunner, type Runner } from '@lockstep/proof';
import { LAYOUT } from '../host/layout.js';
import { Root } from '../host/root.js';
import { clientSetup, fingerprintOf } from './client-setup.js';
import { deviceLauncher } from './device-launcher.js';
import type { ProofJob, ProofOutcome } from './prove.js';
import { notProved, summarise } from './summary.js';

async function runProbes(job: ProofJob, signal: AbortSignal): Promise<ProofOutcome> {
  const { root, digest, content, onHost, selfTest } = job;
  const setup = onHost ? null : clientSetup(Root.open(root));
  const device = selfTest ? undefined : deviceLauncher(Root.open(root));
  const launcher = { agent: __dirname, device };
  const outcome: ProofOutcome = {
    verdict: 'sufficient',
    rows: [],
    gaps: [],
    proofs: [],
    setup: device ? fingerprintOf(setup, device) : null,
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

  await proveOn(
    onHost
      ? hostRunner({ ...launcher, ...selfTest, launcherFolder: LAYOUT.launcherFolder })
      : srtRunner(join(__dirname, 'prover.cjs'), launcher),
  );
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
