import { join } from 'node:path';
import { changes, probeText, type Proof, type Verification } from '@lockstep/proof';
import { LOCK_NAMES } from '@lockstep/model';
import { count, plain, style, table } from '@lockstep/terminal';

const MAX_LINES = 20;

export function formatProof(proof: Proof, folder: string): string {
  const next = proof.verdict
    ? `Check it again with: lockstep proof verify ${plain(folder)}`
    : 'Run it without --plan.';
  return [...summary(proof), `The matrix is in ${plain(join(folder, 'matrix.md'))}. ${next}`].join('\n\n');
}

export function formatVerification(verification: Verification): string {
  const { problems, caveats, notRun = [], rows } = verification;
  const predicted = rows.filter(({ notRunBecause }) => notRunBecause).length;
  const [heading = '', ...rest] = summary(verification);
  return [
    heading,
    ...(problems.length > 0
      ? block(
          'The bundle does not verify',
          problems.map(({ message }) => message),
        )
      : [
          'Every hash matches. The matrix was planned again from the policies, and judged again from the transcripts.',
        ]),
    ...rest,
    ...block('Not run', [
      ...notRun,
      ...(predicted > 0 ? [`${count(predicted, 'row is', 'rows are')} only predicted.`] : []),
    ]),
    ...caveats.map(plain),
  ].join('\n\n');
}

function summary({
  verdict,
  rows,
  gaps = [],
  locks,
  policies,
  runtime,
  platform,
  collapsed = [],
}: Proof | Verification): string[] {
  const word = style.bold(
    verdict === 'sufficient' ? style.green(verdict) : verdict ? style.red(verdict) : 'planned',
  );
  if (!policies || !runtime || !locks) return [word];
  const names = [policies.before, policies.after].flatMap((side) =>
    side ? [`${side.name} (${side.digest.slice(0, 12)})`] : [],
  );
  const tally = verdict
    ? `${rows.filter(({ status }) => status === 'met').length} of ${count(rows.length, 'row')} met`
    : `${count(rows.length, 'row')} pending`;
  const where = [runtime.name, runtime.version, 'on', platform].filter(Boolean).join(' ');
  const changed = rows.filter((row) => changes(row) && row.source !== 'control');
  const sampled = collapsed.filter((group) => group.sampled).reduce((sum, group) => sum + group.count, 0);
  return [
    `${word}: ${tally} for ${plain(names.join(' → '))}, with ${plain(where)}`,
    ...block(
      count(gaps.length, 'gap'),
      gaps.map(({ message, rows: ids }) => (ids.length > 1 ? `${message} (${ids.length} rows)` : message)),
    ),
    ...block(
      'What changes',
      changed.map(
        ({ probe, expected, status }) =>
          `${probeText(probe)}: ${expected.before} → ${expected.after} (${status})`,
      ),
    ),
    ...(verdict
      ? [
          table(
            ['lock', 'result'],
            LOCK_NAMES.map((lock) => [lock, locks[lock]]),
            '  ',
          ),
        ]
      : []),
    ...(policies.before
      ? []
      : ['Only one policy was given, so each probe is compared with its unsandboxed control.']),
    ...(sampled > 0
      ? [`A sample stands for ${count(sampled, 'more rule or test', 'more rules or tests')}.`]
      : []),
  ];
}

function block(title: string, lines: readonly string[]): string[] {
  const more = lines.length > MAX_LINES ? [`and ${lines.length - MAX_LINES} more`] : [];
  const shown = [...lines.slice(0, MAX_LINES), ...more].map(
    (line) => `  ${plain(line.replace(/\s+/g, ' '))}`,
  );
  return lines.length === 0 ? [] : [[style.bold(`${title}:`), ...shown].join('\n')];
}
