// Works a report's figures out again from an evidence bundle.
import type { Period, ReportFormat, Totals } from '@lockstep/protocol';
import type { DeviceEvidence, EvidenceSeal } from '@lockstep/trust';
import type { Selection } from '../check-advice.js';
import { devicesPage, type DeviceRecords, type DevicesPage } from '../figures/devices-page.js';
import { selectedSpans } from '../figures/labels.js';
import { RENDERERS } from '../formats.js';
import { openingOf, reportText, type ReportSource } from '../gather.js';
import { replay } from '../history/replay.js';
import { spanOf, windowFor, type Window } from '../history/window.js';
import { Summary } from '../summary.js';

const NO_NOTES = { excepted: [], behind: [], gaps: [], cuts: [] };

/** Takes a bundle's devices one at a time. It keeps each one's figures only when it counts for a report's selection. */
export class Recount {
  /** Whether a device came without the server's notes, as in a bundle from an earlier release. */
  lacksNotes = false;
  /** When the last of the reports that it counted arrived. */
  lastArrivalMs = 0;
  readonly hostnames = new Map<string, string>();
  private readonly pages: DevicesPage[] = [];
  private summary: Summary | undefined;

  /** With no selection, it counts all that the bundle covers. */
  constructor(private readonly asked?: Selection) {}

  add(evidence: DeviceEvidence, { scope, keptFrom }: EvidenceSeal): void {
    const { period, labels } = this.asked ?? { period: scope, labels: [] };
    const window = { ...windowFor(period), keptFrom: Date.parse(keptFrom) };
    if (!evidence.device.notes) this.lacksNotes = true;
    const records = evidence.device.ephemeral ? null : recordsOf(evidence, window, labels);
    if (!records) return;
    const page = devicesPage([records], window);
    (this.summary ??= new Summary(period)).add(page);
    if (!this.asked) return;
    this.pages.push(page);
    this.hostnames.set(records.device.id, records.device.hostname);
    for (const { report, receivedMs } of evidence.reports)
      if (report.madeAt < period.to) this.lastArrivalMs = Math.max(this.lastArrivalMs, receivedMs);
  }

  totals(scope: Period): Totals {
    return (this.summary ?? new Summary(this.asked?.period ?? scope)).totals;
  }

  /** The report that the bundle gives. What a bundle cannot give, such as the list of exceptions, is empty. */
  async text({ period, labels }: Selection, format: ReportFormat, rows: number): Promise<string> {
    const retention = { months: 0, keptFrom: period.from, exceeded: false };
    const opening = openingOf(
      { generatedAt: period.to, period, retention, twoPersonRuleOff: [] },
      {},
      '',
      labels,
    );
    const source: ReportSource = {
      devices: ({ cursor }) => {
        const index = Number(cursor ?? 0);
        const page = this.pages[index] ?? devicesPage([], { ...windowFor(period), keptFrom: 0 });
        return Promise.resolve({ ...page, next: index + 1 < this.pages.length ? String(index + 1) : null });
      },
      revision: () => Promise.resolve(null),
      exceptions: () => Promise.resolve({ items: [], next: null }),
      sessions: () => Promise.resolve({ period, items: [] }),
      pools: () => Promise.resolve({ period, items: [] }),
    };
    let text = '';
    for await (const chunk of reportText(source, opening, null, RENDERERS[format](opening, rows)))
      text += chunk;
    return text;
  }
}

/** Null if the device has no time in the selection. */
function recordsOf(
  { device, reports }: DeviceEvidence,
  window: Window,
  wanted: string[],
): DeviceRecords | null {
  const { id, hostname = id, labels = {}, notes } = device;
  const msOf = (time: string | null | undefined): number | null => (time ? Date.parse(time) : null);
  const service = {
    enrolledMs: msOf(device.enrolledAt) ?? 0,
    revokedMs: msOf(device.revokedAt),
    retiredMs: msOf(device.retiredAt),
  };
  const history = notes?.labelled.map((each) => ({ ...each, ...spanOf(each) })) ?? [{ ...window, labels }];
  const spans = selectedSpans(history, service, window, wanted);
  const end = spans.at(-1)?.to;
  if (end === undefined) return null;
  const { observations, proofs } = replay(reports, service.enrolledMs, notes ?? NO_NOTES);
  return {
    // No figure depends on the last three, and a check reads none of them.
    device: { id, hostname, ...service, spans, platform: 'linux', serial: null, owner: null },
    observations,
    excepted: (notes ?? NO_NOTES).excepted.map(spanOf),
    proofs: proofs.findLast(({ at }) => at < end)?.proofs,
  };
}

/** Whether a bundle has all that a report of this selection rests on. */
export function covers(scope: EvidenceSeal['scope'], { period, labels }: Selection): boolean {
  const [has, needs] = [windowFor(scope), windowFor(period)];
  return (
    has.from <= needs.from && needs.to <= has.to && scope.labels.every((label) => labels.includes(label))
  );
}
