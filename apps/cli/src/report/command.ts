import { complianceRoutes } from '@lockstep/protocol';
import type { Labels } from '@lockstep/settings';
import { answer, plain, usageError, wantsJson } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { fleetFilterOf } from '../devices/filters.js';
import { readInventory } from '../inventory/read.js';
import { reconcile } from '../inventory/reconcile.js';
import { everyPage } from '../pages.js';
import { connect } from '../session/connect.js';
import { csvRenderer } from './csv.js';
import { reportText, type Opening, type Renderer } from './gather.js';
import { htmlRenderer } from './html/page.js';
import { jsonRenderer } from './json.js';
import { deliver } from './output.js';
import { periodAsked, withSelectionOptions, type PeriodFlags } from './period.js';
import { textRenderer } from './text.js';
import { denominatorText, noticesOf } from './wording.js';

const FORMATS = { text: textRenderer, csv: csvRenderer, json: jsonRenderer, html: htmlRenderer };
type Format = keyof typeof FORMATS;

interface Flags extends PeriodFlags {
  format?: Format;
  out?: string;
  inventory?: string;
  label?: Labels;
  rows?: number;
}

export function addReportCommand(program: Command): void {
  withSelectionOptions(program.command('report'))
    .description("report each device's locks for an auditor: now, at a moment or over a period")
    .addOption(
      new Option('--format <format>', "default: the --out file's extension, or text").choices(
        Object.keys(FORMATS),
      ),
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
  const scope = await client.call(complianceRoutes.scope, { query: asked });
  const opening: Opening = {
    ...scope,
    server: client.url,
    labels: fleetFilterOf(flags).label ?? [],
    denominator: denominatorText(scope.period),
    notices: noticesOf(scope, asked),
  };
  // Against every device, whatever the labels: one that a filter leaves out did enrol.
  const inventory =
    listed &&
    reconcile(
      listed,
      await everyPage((query) => client.call(complianceRoutes.roster, { query })),
      scope.period.to,
    );
  const renderer: Renderer = FORMATS[format](opening, flags.rows);
  await deliver(reportText(client, opening, inventory, renderer), flags.out);
  const { out: file } = flags;
  const { notices, period } = opening;
  if (file !== undefined)
    answer(command, { file, format, period, notices }, () =>
      [...notices, `Wrote ${plain(file)}.`].join('\n'),
    );
}

function formatOf({ format, out }: Flags, json: boolean): Format {
  if (json && out === undefined && (format ?? 'json') !== 'json')
    throw usageError(`--json prints JSON alone. Leave it out, or write the ${format} report with --out.`);
  const extension = /\.(csv|json|html)$/i.exec(out ?? '')?.[1]?.toLowerCase() as Format | undefined;
  return format ?? extension ?? (json ? 'json' : 'text');
}
