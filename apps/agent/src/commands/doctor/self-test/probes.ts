// The self-test's trial of `run` and of the launcher. It is the proof that a Mac makes of its policy, so each block
// counts only if the same probe got through with no sandbox, and what is allowed still worked.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { PolicyContent } from '@lockstep/model';
import { findSystemProgram, type Row } from '@lockstep/proof';
import { checkSandbox, isSelfContained } from '@lockstep/runtime';
import { count } from '@lockstep/terminal';
import { digestOf } from '@lockstep/trust';
import { NOBODY } from '../../../host/accounts.js';
import { runProof, type ProofOutcome } from '../../../proof/prove.js';
import { failed, notChecked, ok, type Check } from '../check.js';
import { canaryOptionsOf } from './policy.js';
import { REPORT_IT } from './scans.js';
import type { Scrub } from './scrub.js';

const MAX_GAPS = 3;

export async function tryProbes(policy: PolicyContent, scrub: Scrub): Promise<Check[]> {
  if (!hasCurl())
    return ['sandbox', 'launcher'].map((name) => notChecked(name, 'Its probes need curl.', 'Install curl.'));
  const isRoot = process.geteuid?.() === 0;
  const asCaller = !isRoot || !othersCanRunAgent();
  const job = {
    root: undefined,
    digest: digestOf(policy),
    content: policy,
    onHost: true,
    selfTest: { asCaller },
  };
  const outcome = await runProof(job, {});
  const checks = judgeProbes(outcome, scrub);
  if (checks.every(({ state }) => state === 'ok')) {
    const note = 'They ran as root, because no other account can run this copy of the agent.';
    return checks.map((check) =>
      isRoot && asCaller ? { ...check, message: `${check.message} ${note}` } : check,
    );
  }
  const canary = await checkSandbox({ ...canaryOptionsOf(policy), ...(!asCaller && { as: NOBODY }) });
  if (canary.available) return checks;
  return [
    failed('sandbox', `It cannot start: ${scrub(canary.reason)}.`, canary.fix),
    notChecked('launcher', 'It needs the sandbox.'),
  ];
}

function judgeProbes({ rows, gaps, proofs }: ProofOutcome, scrub: Scrub): Check[] {
  const judge = (name: string, own: readonly Row[], shown: string): Check => {
    const met = own.filter(({ status }) => status === 'met').length;
    const tally = `${met} of ${count(own.length, 'probe')} came out right`;
    if (met > 0 && met === own.length) return ok(name, `${tally}. ${shown}`);
    const reasons = gaps
      .filter((gap) => own.some(({ id }) => gap.rows.includes(id)))
      .map(({ message }) => message);
    const why = reasons.slice(0, MAX_GAPS).join(' ') || (proofs[0]?.reason ?? '');
    return failed(name, `${tally}. ${scrub(why)}`, REPORT_IT);
  };
  return [
    judge(
      'sandbox',
      rows.filter(({ probe }) => !probe.by),
      'Under "run", a denied file, a write outside the project and an unlisted host were blocked, and the project and a listed host were not.',
    ),
    judge(
      'launcher',
      rows.filter(({ probe }) => probe.by),
      'It confined a hook and an MCP server, and passed a command on from inside the sandbox.',
    ),
  ];
}

function hasCurl(): boolean {
  try {
    return Boolean(findSystemProgram('curl'));
  } catch {
    return false;
  }
}

/** Limits on sandboxes often spare root, so root tries as another account where it can. */
function othersCanRunAgent(): boolean {
  const args = [...(isSelfContained() ? [] : [join(__dirname, 'main.cjs')]), '--version'];
  return spawnSync(process.execPath, args, { ...NOBODY, cwd: '/', env: {}, stdio: 'ignore' }).status === 0;
}
