// How long a proof takes on srt: `npx tsx bench/prove.ts`, after a build.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compilePolicies } from '@lockstep/policy';
import { prove, srtRunner } from '@lockstep/proof';
import { CHECKOUT, LOCKSTEP, scratch } from '../test/support/programs.js';

const RUNS = 3;
const file = join(CHECKOUT, 'policies/baseline.yaml');
const after = compilePolicies([{ file, text: readFileSync(file, 'utf8') }], []).policies[0]?.content;
if (!after) throw new Error(`${file} does not compile.`);

async function measure(name: string, targetSeconds: number, work: () => unknown): Promise<void> {
  let slowest = 0;
  for (let run = 0; run < RUNS; run++) {
    const began = performance.now();
    await work();
    slowest = Math.max(slowest, (performance.now() - began) / 1000);
  }
  console.log(`${name}: ${slowest.toFixed(2)} s, the slowest of ${RUNS} (target: under ${targetSeconds} s)`);
  if (slowest >= targetSeconds) process.exitCode = 1;
}

const out = scratch();
try {
  await measure('lockstep prove, baseline', 10, () =>
    execFileSync(process.execPath, [LOCKSTEP, 'prove', file, '--out', out.path]),
  );
  await measure("a device's brief matrix, baseline", 3, async () => {
    const runner = srtRunner(join(CHECKOUT, 'dist/apps/agent/prover.cjs'));
    const { proof } = await prove({ before: null, after }, runner, { extent: 'brief' });
    if (proof.verdict !== 'sufficient') throw new Error(JSON.stringify(proof.gaps));
  });
} finally {
  out.remove();
}
