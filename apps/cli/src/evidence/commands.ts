import { complianceRoutes } from '@lockstep/protocol';
import { evidenceText, periodText } from '@lockstep/reporting';
import type { Labels } from '@lockstep/model';
import { answer, plain } from '@lockstep/terminal';
import type { Command } from 'commander';
import { fleetFilterOf } from '../selection/devices.js';
import { warnOfFilter } from '../selection/label-slips.js';
import { deliver } from '../output.js';
import { periodAsked, scopeOf, withSelectionOptions, type PeriodFlags } from '../selection/period.js';
import { connect } from '../session/connect.js';
import { prunedNotice, verify } from './verify.js';

export function addEvidenceCommands(program: Command): void {
  const evidence = program
    .command('evidence')
    .description('export and verify the signed reports behind a compliance report');
  withSelectionOptions(evidence.command('export'))
    .description(
      "write the devices' signed reports, their keys and the revisions that they held; by default, all that is kept",
    )
    .requiredOption('--out <file>', 'the bundle to write, as JSON Lines')
    .action(exportBundle);
  evidence
    .command('verify')
    .description('check every signature in a bundle, and work its figures out again; needs no server')
    .argument('<file>')
    .option('--root-key <thumbprint>', 'the root key that must vouch for it')
    .option('--keys <file>', 'judge by the keys of today: the output of "lockstep keys list --json"')
    .option('--report <file>', 'a compliance report, in any format, whose figures must be the same')
    .action(verify);
}

async function exportBundle(
  flags: PeriodFlags & { out: string; label?: Labels },
  command: Command,
): Promise<void> {
  const everything = (flags.at ?? flags.from) === undefined;
  const query = periodAsked(everything ? { ...flags, from: new Date(0).toISOString() } : flags);
  const client = connect();
  await warnOfFilter(client, flags.label);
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
