// An evidence bundle: JSON Lines in parts, each closed by a seal that the server signed.
import { createHash } from 'node:crypto';
import { digestSchema, labelsSchema, policyRefSchema, type PolicyRef } from '@lockstep/model';
import * as z from 'zod';
import { accept, counterSchema, refuse, timeSchema, type Checked, type Refusal } from './document.js';
import { keyBundleSchema, type KeyBundle, type TrustedKeys } from './key-set.js';
import { publicKeySchema, sha256Hex, type Signer } from './keys.js';
import { leavesGap, States, verifyReport, type Report } from './report.js';
import { verifyRevision } from './revision.js';
import { openStatementKeys, signStatement, verifyStatement, type StatementKind } from './statement.js';

const spanSchema = z.object({ from: timeSchema, to: timeSchema });

/** What the server knows of a device and no report says. None of it can make time count as held. */
const notesSchema = z.object({
  /** The parts of the period that the bundle covers for it, and its labels in each. */
  labelled: z.array(spanSchema.extend({ labels: labelsSchema })),
  /** When an exception let it run a command outside the sandbox. */
  excepted: z.array(spanSchema),
  /** When it lacked a stricter policy, which it was assigned at `since`. */
  behind: z.array(spanSchema.extend({ since: timeSchema })),
  /** When reports that it made are missing, or cannot be dated. */
  gaps: z.array(spanSchema),
  /** From each of these its last report ceased to count, as when it was flagged as cloned. */
  cuts: z.array(timeSchema),
  /** The revisions that it held in those parts. A report from just outside them may name another. */
  revisions: z.array(policyRefSchema),
});
export type DeviceNotes = z.infer<typeof notesSchema>;

/** A report that the bundle leaves out, since it says nothing of the period: when it counted from, and how. */
const omittedSchema = z.object({ counter: counterSchema, at: timeSchema, wrongClock: z.boolean() });
export type OmittedReport = z.infer<typeof omittedSchema>;

const lineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('keys'), keys: keyBundleSchema }),
  policyRefSchema.extend({ type: z.literal('revision'), signed: z.string() }),
  z.looseObject({
    type: z.literal('device'),
    id: z.string(),
    publicKey: publicKeySchema,
    hostname: z.string().optional(),
    enrolledAt: timeSchema.optional(),
    revokedAt: timeSchema.nullish(),
    retiredAt: timeSchema.nullish(),
    labels: labelsSchema.optional(),
    ephemeral: z.boolean().optional(),
    /** Bundles from earlier releases have none. */
    notes: notesSchema.optional(),
  }),
  z.object({ type: z.literal('state'), hash: z.string(), text: z.string() }),
  z.object({
    type: z.literal('report'),
    receivedAt: timeSchema,
    signed: z.string(),
    after: omittedSchema.optional(),
  }),
  z.object({ type: z.literal('seal'), signed: z.string() }),
]);
/**
 * A report or a state belongs to the device above it, and a state comes before the first report that names it. Seals
 * cover every line but `keys`, which the root signed.
 */
export type EvidenceLine = z.infer<typeof lineSchema>;
type DeviceLine = Extract<EvidenceLine, { type: 'device' }>;
type ReportLine = Extract<EvidenceLine, { type: 'report' }>;

export interface ReceivedReport {
  report: Report;
  receivedMs: number;
  /** The report before it, where that is rightly left out. */
  after: OmittedReport | undefined;
}

/** One device's part of a bundle. Each report's signature is checked, but its part's seal may not be yet. */
export interface DeviceEvidence {
  device: DeviceLine;
  reports: ReceivedReport[];
}

const sealSchema = z.object({
  /** The same in every part. */
  scope: z.object({ from: timeSchema, to: timeSchema, labels: z.array(z.string()) }),
  /** Earlier reports may have been pruned. */
  keptFrom: timeSchema,
  /** Null in the first part, and otherwise the `next` of the part before. */
  cursor: z.string().nullable(),
  /** Null in the last part. */
  next: z.string().nullable(),
  /** Of the part's lines, each with a line feed after it. */
  sha256: digestSchema,
  sealedAt: timeSchema,
});
export type EvidenceSeal = z.infer<typeof sealSchema>;

const SEAL: StatementKind<EvidenceSeal> = {
  name: 'seal',
  typ: 'lockstep-evidence-seal+jws',
  maxBytes: 256 * 1024,
  schema: sealSchema,
};

export function sealEvidence(
  lines: readonly string[],
  seal: Omit<EvidenceSeal, 'sha256'>,
  signer: Signer,
): Promise<string> {
  return signStatement(
    SEAL,
    { ...seal, sha256: sha256Hex(lines.map((line) => `${line}\n`).join('')) },
    signer,
  );
}

/** A time in which a device made reports that the bundle lacks. What its locks were then is not known. */
export interface EvidenceGap {
  device: string;
  hostname: string | null;
  from: string;
  to: string;
}

export type VerifiedEvidence = EvidenceSeal['scope'] &
  Pick<EvidenceSeal, 'keptFrom' | 'sealedAt'> & {
    root: string;
    devices: number;
    reports: number;
    revisions: number;
    /** Reports that name a revision which the bundle lacks. */
    reportsOfUnknownRevisions: number;
    /** Those that touch the period. */
    gaps: EvidenceGap[];
  };

export interface EvidenceOptions {
  /** The server's keys of today, which know of rotations and revocations since the export. */
  keys?: KeyBundle | undefined;
  /** Gets each device once its last report is read, with the newest seal. */
  onDevice?: (evidence: DeviceEvidence, seal: EvidenceSeal) => void;
}

/** Takes a bundle a line at a time. Nothing in it is trusted until `end` accepts. */
export class EvidenceVerifier {
  private keys: TrustedKeys | undefined;
  private seal: EvidenceSeal | undefined;
  private part = createHash('sha256');
  private current: DeviceEvidence | undefined;
  private states = new States();
  /** The device's last report so far. */
  private last: { counter: number; at: number } | undefined;
  private readonly gaps: (EvidenceGap & { isFirst: boolean })[] = [];
  private readonly revisions = new Set<string>();
  private readonly counts = { devices: 0, reports: 0, reportsOfUnknownRevisions: 0 };

  constructor(
    private readonly pinnedRoot?: string,
    private readonly options: EvidenceOptions = {},
  ) {}

  async take(text: string): Promise<Refusal | null> {
    if (this.seal?.next === null) return refuse('malformed', 'It was added after the last seal.');
    const line = readLine(text);
    if (!line) return refuse('malformed', 'It is not a line of an evidence bundle.');
    if (line.type === 'keys') {
      const keys = await openStatementKeys(
        this.options.keys ?? line.keys,
        this.keys?.root ?? this.pinnedRoot,
      );
      if (!keys.ok) return keys;
      this.keys = keys.value;
      return null;
    }
    if (!this.keys) return refuse('malformed', 'The bundle does not start with its keys.');
    if (line.type === 'seal') return this.takeSeal(line.signed, this.keys);
    this.part.update(`${text}\n`);
    if (line.type === 'report') return this.takeReport(line);
    if (line.type === 'state') {
      if (!this.current) return refuse('malformed', 'The state comes before any device.');
      return this.states.add(line.text) === line.hash
        ? null
        : refuse('digest-mismatch', 'The state was changed: it does not have its hash.');
    }
    if (line.type === 'device') {
      // The first part has no device, so that its seal gives the period before any is counted.
      if (!this.seal) return refuse('malformed', 'The seal that comes before the first device is missing.');
      this.handOver();
      this.current = { device: line, reports: [] };
      this.states = new States();
      this.last = undefined;
      this.counts.devices++;
      return null;
    }
    const revision = await verifyRevision(line.signed, this.keys.keySet, line);
    if (!revision.ok) return revision;
    this.revisions.add(keyOf(line));
    return null;
  }

  end(): Checked<VerifiedEvidence> {
    if (!this.keys || this.seal?.next !== null)
      return refuse('malformed', 'The bundle is cut off: its last seal is missing.');
    this.handOver();
    const { scope, keptFrom, sealedAt } = this.seal;
    // A device's earliest reports are rightly absent if it enrolled before the period or the retention.
    const start = Math.max(Date.parse(scope.from), Date.parse(keptFrom));
    const gaps = this.gaps.flatMap(({ isFirst, ...gap }) =>
      Date.parse(isFirst ? gap.from : gap.to) >= start && Date.parse(gap.from) <= Date.parse(scope.to)
        ? [gap]
        : [],
    );
    return accept({
      ...scope,
      keptFrom,
      sealedAt,
      root: this.keys.root,
      ...this.counts,
      revisions: this.revisions.size,
      gaps,
    });
  }

  private handOver(): void {
    if (this.current && this.seal) this.options.onDevice?.(this.current, this.seal);
    this.current = undefined;
  }

  private async takeReport({ signed, receivedAt, after }: ReportLine): Promise<Refusal | null> {
    if (!this.current) return refuse('malformed', 'The report comes before any device.');
    const { device, reports } = this.current;
    const opened = await verifyReport(signed, device, this.states);
    if (!opened.ok) return opened;
    const received = {
      report: opened.value,
      receivedMs: Date.parse(receivedAt),
      after: after && this.mayBeOmitted(after, device) ? after : undefined,
    };
    this.follow(device, received);
    if (this.options.onDevice) reports.push(received);
    this.counts.reports++;
    const key = opened.value.policy && keyOf(opened.value.policy);
    const isDue = device.notes?.revisions.some((held) => keyOf(held) === key) ?? true;
    if (key && isDue && !this.revisions.has(key)) this.counts.reportsOfUnknownRevisions++;
    return null;
  }

  /** Stops a report from within the time that the bundle covers from being dropped with no gap. */
  private mayBeOmitted({ at }: OmittedReport, { notes }: DeviceLine): boolean {
    const isCovered = notes?.labelled.some(({ from, to }) => from < at && at < to) ?? true;
    return !isCovered && Date.parse(at) >= (this.last?.at ?? 0);
  }

  private follow(
    { id, hostname, enrolledAt }: DeviceLine,
    { report, receivedMs, after }: ReceivedReport,
  ): void {
    if (after) this.last = { counter: after.counter, at: Date.parse(after.at) };
    const from = this.last?.at ?? (enrolledAt === undefined ? undefined : Date.parse(enrolledAt));
    const made = Date.parse(report.madeAt);
    // A date that is out of order comes from a wrong clock, so the report counts from its arrival.
    const at = made < (from ?? 0) ? receivedMs : Math.min(made, receivedMs);
    if (from !== undefined && leavesGap(this.last?.counter ?? 0, report)) {
      const times = { from: new Date(from).toISOString(), to: new Date(Math.max(from, at)).toISOString() };
      this.gaps.push({ device: id, hostname: hostname ?? null, ...times, isFirst: !this.last });
    }
    this.last = { counter: report.counter, at };
  }

  private async takeSeal(signed: string, keys: TrustedKeys): Promise<Refusal | null> {
    const opened = await verifyStatement(SEAL, signed, keys);
    if (!opened.ok) return opened;
    const seal = opened.value.payload;
    // Stops a part from being dropped, moved, or taken from a narrower export.
    const follows = this.seal
      ? seal.cursor === this.seal.next && JSON.stringify(seal.scope) === JSON.stringify(this.seal.scope)
      : seal.cursor === null;
    if (!follows)
      return refuse('digest-mismatch', 'A part before this seal is missing, moved or from another bundle.');
    if (seal.sha256 !== this.part.digest('hex'))
      return refuse(
        'digest-mismatch',
        'A line of the part that this seal closes was changed, removed, moved or added.',
      );
    this.seal = seal;
    this.part = createHash('sha256');
    return null;
  }
}

function keyOf({ revision, digest }: PolicyRef): string {
  return `${revision} ${digest}`;
}

function readLine(text: string): EvidenceLine | undefined {
  try {
    return lineSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
