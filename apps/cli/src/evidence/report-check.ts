// `evidence verify --report`: whether a report's figures are those that a bundle gives.
import { readSavedBytes } from '@lockstep/disk';
import { decoderFor } from '@lockstep/encoding';
import type { ReportFormat } from '@lockstep/protocol';
import {
  covers,
  differencesOf,
  exportCommand,
  iso,
  readReport,
  timeCell,
  type Difference,
  type HandedReport,
  type Recount,
  type Selection,
} from '@lockstep/reporting';
import { CommandError, count, plain } from '@lockstep/terminal';
import type { VerifiedEvidence } from '@lockstep/trust';

const DIFFERENCES_SHOWN = 50;

const NOT_CHECKED = [
  'the list of exceptions',
  'the two-person rule',
  'who published each revision and what it leaves outside the sandbox',
  'client sessions',
  'pools',
  'the inventory',
  "devices' names, owners and serial numbers",
];

type OpenReport = HandedReport & { file: string };

export interface ReportCheck {
  file: string;
  format: ReportFormat;
  /** How many figures were compared. */
  checked: number;
  differences: Difference[];
  notChecked: string[];
}

export function openReport(file: string): OpenReport {
  const bytes = readSavedBytes(file);
  return { file, ...readReport(file, decoderFor(bytes, { legacy: 'windows-1252' }).decode(bytes)) };
}

/** Fails unless every figure is the same. `shown` is what the failure prints of the bundle itself. */
export async function checkReport(
  report: OpenReport,
  evidence: VerifiedEvidence,
  recount: Recount,
  shown: { text: string; json: object },
): Promise<ReportCheck> {
  const { file, format, selection, figures } = report;
  if (!covers(evidence, selection)) {
    const has = selectionText({ period: evidence, labels: evidence.labels });
    throw new CommandError(
      'report-not-covered',
      `${file} is ${selectionText(selection)}, but the evidence is only ${has}. Ask for: ${exportCommand(selection)}`,
    );
  }
  const differences = await differencesOf(report, recount);
  const check = { file, format, checked: figures.size, differences, notChecked: NOT_CHECKED };
  if (differences.length === 0) return check;
  throw new CommandError(
    'report-differs',
    `${file} differs from the evidence in ${count(differences.length, 'figure')}. ${advice(evidence, selection, recount)}`,
    {
      text: `${shown.text}\n\n${differenceLines(differences).map(plain).join('\n')}\n`,
      json: { ok: false, ...shown.json, report: check },
      jsonDetail: ` The first is ${differences[0]?.figure}.`,
    },
  );
}

function differenceLines(differences: readonly Difference[]): string[] {
  const more = differences.length - DIFFERENCES_SHOWN;
  return [
    ...differences
      .slice(0, DIFFERENCES_SHOWN)
      .flatMap(({ figure, report, evidence }) => [
        figure,
        `  report:    ${report ?? 'absent'}`,
        `  evidence:  ${evidence ?? 'absent'}`,
      ]),
    ...(more > 0 ? [`and ${count(more, 'more', 'more')}, which --json lists`] : []),
  ];
}

/** An honest report goes out of date when a late report arrives, or when history is pruned. */
function advice({ keptFrom }: VerifiedEvidence, { period }: Selection, { lastArrivalMs }: Recount): string {
  const causes = [
    lastArrivalMs > Date.parse(period.to) &&
      `reports of the period arrived as late as ${timeCell(iso(lastArrivalMs))}`,
    period.from < keptFrom && `the evidence lacks reports from before ${timeCell(keptFrom)}`,
  ].filter(Boolean);
  const maybe = causes.length > 0 ? ` It may only be out of date, since ${causes.join(', and ')}.` : '';
  return `Do not rely on it.${maybe} Have the report and the evidence made again together.`;
}

function selectionText({ period: { from, to }, labels }: Selection): string {
  return `${from === to ? `at ${from}` : `from ${from} until ${to}`}${labels.length > 0 ? ` for ${labels.join(', ')}` : ''}`;
}

export function checkLines({ file, checked, notChecked }: ReportCheck): string[] {
  return [
    `${file} agrees with the evidence in all ${count(checked, 'figure')}.`,
    `Not checked: ${notChecked.join('; ')}.`,
  ];
}
