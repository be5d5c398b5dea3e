// Proofs for a person.
import { LOCK_NAMES } from '@lockstep/model';
import { count, plain, style, table } from '@lockstep/terminal';
import { lastProved, proofShortfall, type RuntimeProof } from '@lockstep/trust';
import type { ProofOutcome } from '../../proof/prove.js';

const MAX_GAPS = 20;

/** The part of `status`. */
export function proofsPart(proofs: readonly RuntimeProof[]): string {
  if (proofs.length === 0)
    return 'This revision has not been proved here. To prove it: sudo lockstep-agent prove';
  return [
    table(
      ['lock', 'last proved'],
      LOCK_NAMES.map((name) => [name, lastProved(proofs, name)]),
    ),
    ...shortfalls(proofs),
  ].join('\n');
}

export function provePage(
  { verdict, rows, gaps, proofs }: Omit<ProofOutcome, 'setup'>,
  note: string,
): string {
  const met = rows.filter(({ status }) => status === 'met').length;
  const word = style.bold(verdict === 'sufficient' ? style.green(verdict) : style.red(verdict));
  const shown = gaps.slice(0, MAX_GAPS).map(({ runtime, message }) => `  ${runtime}: ${plain(message)}`);
  if (gaps.length > MAX_GAPS) shown.push(`  and ${gaps.length - MAX_GAPS} more`);
  return [
    `${word}: ${met} of ${count(rows.length, 'row')} met`,
    table(
      ['lock', ...proofs.map(({ runtime, version }) => `${runtime} ${version ?? ''}`.trim())],
      LOCK_NAMES.map((name) => [name, ...proofs.map(({ locks }) => locks[name].result)]),
    ),
    shown.length > 0 && [style.bold(count(gaps.length, 'gap')), ...shown].join('\n'),
    shortfalls(proofs.filter(({ runtime }) => !gaps.some((gap) => gap.runtime === runtime))).join('\n'),
    proofs.length === 1 && 'Claude Code was not run. This speaks of the sandbox of "lockstep-agent run".',
    note,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function shortfalls(proofs: readonly RuntimeProof[]): string[] {
  return proofs
    .filter(({ result }) => result !== 'proved')
    .map(
      (proof) =>
        `${(proof.result === 'failed' ? style.red : style.yellow)('!')} ${plain(proofShortfall(proof))}`,
    );
}
