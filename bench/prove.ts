// How long a proof takes on srt: `npx tsx bench/prove.ts`, after a build.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compilePolicies } from '@lockstep/policy';
import { startAuthority } from '../test/support/authority.js';
import { CHECKOUT, LOCKSTEP, scratch } from '../test/support/programs.js';
import { workstation } from '../test/support/workstation.js';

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

const [out, device, authority] = [scratch(), workstation(), await startAuthority()];
try {
  await measure('lockstep prove, baseline', 10, () =>
    execFileSync(process.execPath, [LOCKSTEP, 'prove', file, '--out', out.path]),
  );
  await authority.publishContent(after);
  await device.enroll(authority);
  await measure('lockstep-agent prove, baseline, with its scan and report', 3, async () => {
    const { code, stdout, stderr } = await device.agent(['prove']);
    if (code !== 0) throw new Error(stdout + stderr);
  });
} finally {
  await authority.stop();
  await device.remove();
  out.remove();
}
