import type { PolicyRef } from '@lockstep/model';
import { complianceRoutes as routes, type Period, type ResponseOf } from '@lockstep/protocol';
import {
  devicesPage,
  iso,
  joined,
  lastSpanOf,
  periodOf,
  rosterEntryOf,
  type Window,
} from '@lockstep/reporting';
import { leavesGap, openReport, sealEvidence, statesNamedBy, type EvidenceLine } from '@lockstep/trust';
import { Controller, Injectable } from '@nestjs/common';
import { ReportArchive, type ArchivedReport } from '../../archive/index.js';
import { Behind, ObservationRepository, windowOf } from '../../devices/index.js';
import { KeyRing } from '../../keys/index.js';
import { Retention } from '../../operations/index.js';
import { invalidField, Serves, type Answer, type Call } from '../../platform/index.js';
import { CommandExceptions } from '../compliance/command-exceptions.js';
import { ComplianceRepository, type ServingDevice } from '../compliance/compliance.repository.js';
import { notesOf } from './device-notes.js';
import { EvidenceRepository, type Signatory } from './evidence.repository.js';
import { REACH_MS, runsOf, type Run } from './report-runs.js';

const DEVICES_A_PART = 200;
const BYTES_A_PART = 2 * 1024 * 1024;

/** `dP`: the devices up to position P are sent. `dP.C`: and so are the next one's reports below the counter C. */
const CURSOR = /^d(\d{1,10})(?:\.(\d{1,16}))?$/;

interface Part {
  lines: string[];
  next: string | null;
}

type KeptWindow = Window & { keptFrom: number };

/** What a bundle holds of one device. */
interface Entry {
  position: number;
  line: Extract<EvidenceLine, { type: 'device' }>;
  held: PolicyRef[];
  runs: Run[];
}

/** Each part is sealed by itself and names the next, so any replica can serve any part. */
@Injectable()
export class Evidence {
  constructor(
    private readonly records: EvidenceRepository,
    private readonly archive: ReportArchive,
    private readonly devices: ComplianceRepository,
    private readonly observations: ObservationRepository,
    private readonly exceptions: CommandExceptions,
    private readonly behind: Behind,
    private readonly retention: Retention,
    private readonly keys: KeyRing,
  ) {}

  async part(
    asked: Period,
    labels: string[],
    cursor: string | null,
  ): Promise<ResponseOf<typeof routes.evidence>> {
    const [, position, counter] = CURSOR.exec(cursor ?? 'd0') ?? [];
    if (!position) throw invalidField('query.cursor', 'pass the "next" of the part before');
    const window = { ...windowOf(asked, Date.now()), keptFrom: await this.retention.keptFrom() };
    // The first part is only a seal, which tells a reader the period before any device comes.
    const { lines, next } =
      cursor === null
        ? { lines: [], next: 'd0' }
        : await this.devicesPart(Number(position), counter ? Number(counter) : null, window, labels);
    const seal = {
      scope: { ...periodOf(window), labels },
      // Read again, so that what a pruning has just removed is not taken for silence.
      keptFrom: iso(await this.retention.keptFrom()),
      cursor,
      next,
      sealedAt: iso(Date.now()),
    };
    const { bundle, signer } = this.keys.current;
    return { keys: bundle, lines, seal: await sealEvidence(lines, seal, signer), next };
  }

  private async devicesPart(
    after: number,
    resumeAt: number | null,
    window: KeptWindow,
    label: string[],
  ): Promise<Part> {
    await this.behind.catchUp();
    const { rows, next } = await this.devices.serving(after, DEVICES_A_PART, {
      ...window,
      label,
      pooled: true,
    });
    const [lines, sent] = [[] as string[], new Set<string>()];
    let bytes = 0;
    const add = (line: EvidenceLine): void => {
      const text = JSON.stringify(line);
      lines.push(text);
      bytes += text.length;
    };
    for await (const { position, line, held, runs } of this.entries(rows, window)) {
      const resumed = position === after + 1 ? resumeAt : null;
      if (resumed === null) {
        if (bytes >= BYTES_A_PART) return { lines, next: `d${position - 1}` };
        for (const revision of await this.revisionLines(held, sent)) add(revision);
        add(line);
      }
      for await (const [counter, own] of this.reportLines(line, runs, resumed ?? 0)) {
        if (bytes >= BYTES_A_PART) return { lines, next: `d${position - 1}.${counter}` };
        own.forEach(add);
      }
    }
    return { lines, next: next && `d${next}` };
  }

  /** Reads twice as many devices each time, since a part may be full after the first. */
  private async *entries(devices: readonly ServingDevice[], window: KeptWindow): AsyncGenerator<Entry> {
    for (let start = 0; start < devices.length; start = 2 * start + 1) {
      const some = devices.slice(start, 2 * start + 1);
      const ids = some.map(({ id }) => id);
      const signatories = await this.records.signatories(ids);
      const observed = await this.observations.during(ids, window.from - REACH_MS, window.to);
      const excepted = await this.exceptions.during(ids, window);
      const dates = await this.records.datesOf(ids, window);
      for (const device of some) {
        const { id, position, platform, owner, spans } = device;
        const { flagged, ...signatory } = signatories.get(id) as Signatory;
        const records = {
          device,
          observations: observed.get(id) ?? [],
          excepted: excepted.get(id) ?? [],
          proofs: [],
        };
        const held = devicesPage([records], window).items.flatMap(({ revisions }) => revisions);
        const about = { ...rosterEntryOf(device), platform, owner, labels: lastSpanOf(device).labels };
        const line = {
          type: 'device',
          ...about,
          ...signatory,
          notes: notesOf(records, held, flagged),
        } as const;
        yield { position, line, held, runs: runsOf(dates.get(id) ?? [], joined(spans)) };
      }
    }
  }

  /** Those that are not in `sent` yet, to which it adds them. */
  private async revisionLines(held: readonly PolicyRef[], sent: Set<string>): Promise<EvidenceLine[]> {
    const lines: EvidenceLine[] = [];
    for (const { name, revision, digest } of held) {
      const key = `${digest} ${revision} ${name}`;
      if (sent.has(key)) continue;
      sent.add(key);
      const signed = await this.records.signedRevision({ name, revision, digest });
      if (signed) lines.push({ type: 'revision', name, revision, digest, signed });
    }
    return lines;
  }

  /** The device's reports from the counter `start` on, each after the states that no report before it named. */
  private async *reportLines(
    device: Entry['line'],
    runs: readonly Run[],
    start: number,
  ): AsyncGenerator<[counter: number, lines: EvidenceLine[]]> {
    let sent: Set<string> | undefined;
    for (const run of runs) {
      for await (const { counter, receivedMs, signed } of this.reportsOf(device, run, start)) {
        const named = [...new Set(statesNamedBy(signed))];
        if (named.length > 0) sent ??= await this.statesBefore(device, runs, start);
        const hashes = named.filter((hash) => !sent?.has(hash));
        const states = await this.archive.states(device.id, hashes);
        // A pruning has just removed the report. If a state is missing for another reason, the check must fail.
        if (states.size < hashes.length && receivedMs < (await this.retention.keptFrom())) continue;
        for (const hash of hashes) sent?.add(hash);
        const after = counter === run.first ? run.after : undefined;
        const lines = [...states].map(([hash, text]): EvidenceLine => ({ type: 'state', hash, text }));
        yield [counter, [...lines, { type: 'report', receivedAt: iso(receivedMs), signed, after }]];
      }
    }
  }

  private async *reportsOf(device: Entry['line'], run: Run, start: number): AsyncGenerator<ArchivedReport> {
    const [first, last] = [Math.max(run.first, start), run.next ?? run.last];
    if (first > last) return;
    for await (const reports of this.archive.reports({ deviceId: device.id, first, last })) {
      for (const report of reports) {
        if (report.counter > run.last) {
          const opened = await openReport(report.signed, device);
          if (!opened.ok || !leavesGap(run.last, opened.value)) return;
        }
        yield report;
      }
    }
  }

  /** The states that earlier parts carried: those of the runs' reports below the counter `start`. */
  private async statesBefore(
    device: Entry['line'],
    runs: readonly Run[],
    start: number,
  ): Promise<Set<string>> {
    const sent = new Set<string>();
    for (const run of runs.filter(({ first }) => first < start)) {
      for (const hash of await this.archive.statesNamed(device.id, run.first, Math.min(run.last, start - 1)))
        sent.add(hash);
      for await (const { counter, signed } of this.reportsOf(device, run, run.last + 1))
        if (counter < start) for (const hash of statesNamedBy(signed)) sent.add(hash);
    }
    return sent;
  }
}

@Controller()
export class EvidenceController {
  constructor(private readonly evidence: Evidence) {}

  @Serves(routes.evidence)
  part({ query }: Call<typeof routes.evidence>): Answer<typeof routes.evidence> {
    return this.evidence.part(query, query.label ?? [], query.cursor ?? null);
  }
}
