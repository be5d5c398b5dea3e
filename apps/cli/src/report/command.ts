import {
  complianceRoutes,
  exceptionRoutes,
  poolRoutes,
  REPORT_FORMATS,
  type Client,
  type ReportFormat,
} from '@lockstep/protocol';
import {
  everyPage,
  figuresOf,
  openingOf,
  RENDERERS,
  reportText,
  type ReportSource,
} from '@lockstep/reporting';
import type { Labels } from '@lockstep/model';
import { answer, plain, usageError, wantsJson } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { fleetFilterOf } from '../selection/devices.js';
import { warnOfFilter } from '../selection/label-slips.js';
import { readInventory } from '../inventory/read.js';
import { reconcile } from '../inventory/reconcile.js';
import { connect } from '../session/connect.js';
import { deliver } from '../output.js';
import { periodAsked, scopeOf, withSelectionOptions, type PeriodFlags } from '../selection/period.js';

interface Flags extends PeriodFlags {
  format?: ReportFormat;
  out?: string;
  inventory?: string;
  label?: Labels;
  rows?: number;
}

export function addReportCommand(program: Command): void {
  withSelectionOptions(program.command('report'))
    .description("report each device's locks for an auditor: now, at a moment or over a period")
    .addOption(
      new Option('--format <format>', "default: the --out file's extension, or text").choices(REPORT_FORMATS),
    )
    .option('--out <file>', 'write to a file, which appears only once it is whole')
    .option('--inventory <file>', "an MDM's CSV export; lists the machines that never enrolled")
    .option(
      '--rows <n>',
      'how many devices and lapses to list in html (default 1000) and text (20)',
      wholeNumber(1),
    )
    .action(report);
}

async function report(flags: Flags, command: Command): Promise<void> {
  const format = formatOf(flags, wantsJson(command));
  const asked = periodAsked(flags);
  const listed = flags.inventory === undefined ? null : readInventory(flags.inventory);
  const client = connect();
  await warnOfFilter(client, flags.label);
  const scope = await scopeOf(client, asked, flags);
  const opening = openingOf(scope, asked, client.url, fleetFilterOf(flags).label ?? []);
  // Against every device, whatever the labels: one that a filter leaves out did enrol.
  const inventory =
    listed &&
    reconcile(
      listed,
      await everyPage((query) => client.call(complianceRoutes.roster, { query })),
      scope.period.to,
    );
  const renderer = RENDERERS[format](opening, flags.rows);
  await deliver(reportText(sourceOf(client), opening, inventory, renderer), flags.out);
  const { out: file } = flags;
  const { notices, period } = opening;
  if (file !== undefined)
    answer(command, { file, format, period, notices }, () =>
      [...notices, `Wrote ${plain(file)}.`].join('\n'),
    );
}

function sourceOf(client: Client): ReportSource {
  return {
    devices: async (query) => figuresOf(await client.call(complianceRoutes.records, { query })),
    revision: async (query) => (await client.call(complianceRoutes.revision, { query })).facts,
    exceptions: (query) => client.call(exceptionRoutes.list, { query }),
    sessions: (query) => client.call(complianceRoutes.sessions, { query }),
    pools: (query) => client.call(poolRoutes.list, { query }),
  };
}

function formatOf({ format, out }: Flags, json: boolean): ReportFormat {
  if (json && out === undefined && (format ?? 'json') !== 'json')
    throw usageError(`--json prints JSON alone. Leave it out, or write the ${format} report with --out.`);
  const extension = /\.(csv|json|html)$/i.exec(out ?? '')?.[1]?.toLowerCase() as ReportFormat | undefined;
  return format ?? extension ?? (json ? 'json' : 'text');
}
