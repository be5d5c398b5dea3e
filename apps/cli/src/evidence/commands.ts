import { readSavedLines } from '@lockstep/disk';
import { complianceRoutes, type Period } from '@lockstep/protocol';
import { evidenceText, timeCell, periodText } from '@lockstep/reporting';
import type { Labels } from '@lockstep/model';
import { answer, CommandError, count, plain } from '@lockstep/terminal';
import { EvidenceVerifier, type VerifiedEvidence } from '@lockstep/trust';
import type { Command } from 'commander';
import { fleetFilterOf } from '../selection/devices.js';
import { deliver } from '../report/output.js';
import { periodAsked, scopeOf, withSelectionOptions, type PeriodFlags } from '../selection/period.js';
import { connect } from '../session/connect.js';

const GAPS_SHOWN = 20;

export function addEvidenceCommands(program: Command): void {
  const evidence = program
    .command('evidence')
    .description('export and verify the signed reports behind a compliance report');
  withSelectionOptions(evidence.command('export'))
    .description(
      "write the devices' signed reports, their keys and the revisions; by default, all that is kept",
    )
    .requiredOption('--out <file>', 'the bundle to write, as JSON Lines')
    .action(exportBundle);
  evidence
    .command('verify')
    .description('check every signature in a bundle, and list the gaps in its reports; needs no server')
    .argument('<file>')
    .option('--root-key <thumbprint>', 'the root key that must vouch for it')
    .action(verify);
}

async function exportBundle(
  flags: PeriodFlags & { out: string; label?: Labels },
  command: Command,
): Promise<void> {
  const everything = (flags.at ?? flags.from) === undefined;
  const query = periodAsked(everything ? { ...flags, from: new Date(0).toISOString() } : flags);
  const client = connect();
  const { period: asked, retention } = await scopeOf(client, query, flags);
  const period = everything && retention.keptFrom < asked.to ? { ...asked, from: retention.keptFrom } : asked;
  const selection = { ...period, label: fleetFilterOf(flags).label };
  await deliver(
    evidenceText((cursor) => client.call(complianceRoutes.evidence, { query: { ...selection, cursor } })),
    flags.out,
  );
  answer(command, { file: flags.out, ...period, keptFrom: retention.keptFrom }, () =>
    [
      `Wrote the evidence ${periodText(period)} to ${flags.out}.`,
      ...prunedNotice(period, retention.keptFrom),
      `To check it: lockstep evidence verify ${flags.out}`,
    ]
      .map(plain)
      .join('\n'),
  );
}

async function verify(file: string, { rootKey }: { rootKey?: string }, command: Command): Promise<void> {
  const verifier = new EvidenceVerifier(rootKey);
  let number = 0;
  for await (const line of readSavedLines(file)) {
    number++;
    if (line.trim() === '') continue;
    const refusal = await verifier.take(line);
    if (refusal) throw new CommandError(refusal.code, `${file}, line ${number}: ${refusal.message}`);
  }
  const result = verifier.end();
  if (!result.ok) throw new CommandError(result.code, `${file}, after line ${number}: ${result.message}`);
  const pinned = rootKey !== undefined;
  answer(command, { ok: true, pinned, ...result.value }, () =>
    verdictLines(result.value, pinned).map(plain).join('\n'),
  );
}

function verdictLines(evidence: VerifiedEvidence, pinned: boolean): string[] {
  const { reports, devices, revisions, labels, root, reportsOfUnknownRevisions: unknown } = evidence;
  return [
    `Verified ${count(reports, 'report')} of ${count(devices, 'device')} and ${count(revisions, 'revision')}, ${periodText(evidence)}.`,
    ...(labels.length > 0 ? [`It covers only devices labelled ${labels.join(', ')}.`] : []),
    ...prunedNotice(evidence, evidence.keptFrom),
    ...(unknown > 0 ? [`It lacks the revision named by ${count(unknown, 'report')}.`] : []),
    ...gapLines(evidence),
    `Root key: ${root}`,
    ...(pinned
      ? []
      : [
          'Anyone can make a bundle under a root key of their own. Compare this one, or pin it with --root-key.',
        ]),
  ];
}

function gapLines({ gaps }: VerifiedEvidence): string[] {
  if (gaps.length === 0) return [];
  const more = gaps.length - GAPS_SHOWN;
  return [
    `It has ${count(gaps.length, 'gap')} where reports that a device made are missing. That time is unobserved, and may hide a lapse:`,
    ...gaps
      .slice(0, GAPS_SHOWN)
      .map((gap) => `  ${gap.hostname ?? 'device'} (${gap.device}) ${periodText(gap)}`),
    ...(more > 0 ? [`  and ${more} more, which --json lists`] : []),
  ];
}

function prunedNotice({ from }: Period, keptFrom: string): string[] {
  return from < keptFrom ? [`Reports from before ${timeCell(keptFrom)} are beyond the retention.`] : [];
}
