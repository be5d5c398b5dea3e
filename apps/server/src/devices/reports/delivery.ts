// One call of one device: which of its reports count, and which states they need. It reads no database.
import type { agentRoutes, ResponseOf } from '@lockstep/protocol';
import { withVouchedBases } from '@lockstep/reporting';
import {
  datedProofs,
  headOf,
  openReport,
  PART_NAMES,
  States,
  type Checked,
  type PartName,
  type PublicKey,
  type SignedReport,
  type StateNames,
} from '@lockstep/trust';
import type { ArrivedReport, Arrival, DeviceRecord } from '../records/device.entity.js';
import type { NewState } from './report.repository.js';

export type Receipt = ResponseOf<typeof agentRoutes.report>;

export interface Sent {
  id: string;
  reports: string[];
  states: string[];
}

const COMPACT_JWS = /^[\w.-]*$/;
/** A small call must not make the server read without end. Past this many, the device is asked for them. */
const MAX_FETCHED = 2 * PART_NAMES.length;

/** As many as can be connected to one replica. */
const KEYS_KEPT = 20_000;

const keys = new Map<string, PublicKey>();

/** jose imports a key once for each object that it is given. Keys are looked up by their value, so none is ever stale. */
function sameObjectFor(key: PublicKey): PublicKey {
  const known = keys.get(key.x);
  if (known) return known;
  if (keys.size >= KEYS_KEPT) keys.clear();
  keys.set(key.x, key);
  return key;
}

export function bytesOf({ reports, states }: Sent): number {
  return [...reports, ...states].reduce((sum, text) => sum + Buffer.byteLength(text), 0);
}

export class Delivery {
  /** What the call made the server handle. */
  bytes: number;
  /** The states of the device's newest report, while they are stored. The server has taken all that it needs from them. */
  private readonly current: StateNames;
  private readonly states = new States();
  private readonly given: Set<string>;

  private constructor(
    readonly device: DeviceRecord,
    readonly sent: Sent,
    private readonly opened: Checked<SignedReport>[],
  ) {
    this.bytes = bytesOf(sent);
    this.current = device.reported?.states ?? {};
    this.given = new Set(sent.states.map((text) => this.states.add(text)));
  }

  /** Checks the signatures. */
  static async open(device: DeviceRecord, sent: Sent): Promise<Delivery> {
    const sender = { id: device.id, publicKey: sameObjectFor(device.publicKey) };
    const opened: Checked<SignedReport>[] = [];
    for (const signed of sent.reports) {
      opened.push(
        COMPACT_JWS.test(signed)
          ? await openReport(signed, sender)
          : { ok: false, code: 'malformed', message: 'The report is not a signed document.' },
      );
    }
    return new Delivery(device, sent, opened);
  }

  /** The states to look for in the database. */
  toFetch(): string[] {
    return this.missing().slice(0, MAX_FETCHED);
  }

  addFetched(texts: Iterable<string>): void {
    for (const text of texts) {
      this.states.add(text);
      this.bytes += Buffer.byteLength(text);
    }
  }

  /** The states without which the new reports cannot be read. */
  missing(): string[] {
    const missing = new Set<string>();
    for (const report of this.opened) {
      if (!report.ok || report.value.counter <= (this.device.reportCounter ?? -1)) continue;
      for (const name of PART_NAMES) {
        const hash = report.value.states[name];
        if (hash && !this.isCurrent(report.value, name) && this.states.textOf(hash) === undefined)
          missing.add(hash);
      }
    }
    return [...missing];
  }

  /** Keeps the reports that are well formed and whose counter rises. Call it once no state is missing. */
  read(): { arrival: Arrival; newStates: NewState[]; results: Receipt['results'] } {
    const { device } = this;
    const arrival: Arrival = { device, reports: [], signed: [] };
    const results = this.opened.map((opened, index): Receipt['results'][number] => {
      const lastCounter = arrival.reports.at(-1)?.counter ?? device.reportCounter ?? -1;
      if (opened.ok && opened.value.counter <= lastCounter) return { outcome: 'replayed' };
      const report = opened.ok ? this.withParts(opened.value) : opened;
      if (!report.ok) return { outcome: 'refused', message: report.message };
      arrival.reports.push(report.value);
      arrival.signed.push(this.sent.reports[index] as string);
      return { outcome: 'stored' };
    });
    // Only what a stored report names: the retention would find no other.
    const named = new Set(arrival.reports.flatMap(({ states }) => Object.values(states)));
    const newStates = [...this.given]
      .filter((hash) => named.has(hash))
      .map((hash) => ({ deviceId: device.id, hash, state: this.states.textOf(hash) as string }));
    return { arrival, newStates, results };
  }

  private isCurrent({ states, ranAt }: SignedReport, name: PartName): boolean {
    if (states[name] === undefined || states[name] !== this.current[name]) return false;
    // The device's row has its proofs with their times, which the state leaves out.
    return (
      name !== 'proofs' || ranAt.join() === this.device.reported?.proofs?.map((each) => each.ranAt).join()
    );
  }

  private withParts(signed: SignedReport): Checked<ArrivedReport> {
    const { locks, runtimes, features, proofs = [] } = this.device.reported ?? {};
    const report = { ...headOf(signed), states: signed.states } as ArrivedReport;
    for (const name of PART_NAMES) {
      if (!this.isCurrent(signed, name)) {
        const part = this.states.partOf(signed, name);
        if (!part.ok) return part;
        Object.assign(report, part.value);
      } else if (name === 'locks') Object.assign(report, { locks, runtimes, features });
      else if (name === 'proofs') report.proofs = proofs;
    }
    report.proofs = datedProofs(signed, report.proofs);
    return { ok: true, value: withVouchedBases(report) };
  }
}
