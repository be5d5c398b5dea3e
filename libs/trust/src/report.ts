// A report is a device's signed account of what it installed and what its scan found. What seldom
// changes is in states, which the signed text names by hash, so that each is sent and stored once.
import { createHash } from 'node:crypto';
import {
  digestSchema,
  extensionChangeSchema,
  findingGroupsSchema,
  findingSchema,
  mapLocks,
  policyRefSchema,
  reportDoubts,
  reportedLocksSchema,
  OPTIONAL_TARGETS,
  runtimesSchema,
  surveySchema,
  type DeviceFacts,
} from '@lockstep/model';
import { decodeJwt } from 'jose/jwt/decode';
import * as z from 'zod';
import {
  accept,
  counterSchema,
  FIRST_FAULT,
  openFromDevice,
  refuse,
  signDocument,
  timeSchema,
  type Checked,
  type DocumentKind,
  type Verified,
} from './document.js';
import type { PublicKey, Signer } from './keys.js';
import { heldLeaseSchema } from './lease.js';
import { MAX_BYTES } from './limits.js';
import { machineSchema, marksSchema } from './machine.js';
import { failedProofs, runtimeProofsSchema, type RuntimeProof } from './runtime-proof.js';

/** Something that happened on a device: a file was changed or could not be written, or an offer was refused. */
export const incidentSchema = z.object({
  kind: z.enum(['tampering', 'refusal', 'fault']),
  code: z.string().max(64),
  message: z.string().max(2000),
  at: timeSchema,
});
export type Incident = z.infer<typeof incidentSchema>;

/** A person's setting that works today, and that a monitored revision would stop. */
export const stoppedSettingSchema = findingSchema
  .pick({ user: true, file: true, scope: true, key: true, value: true })
  .extend({
    reason: z.string(),
    /** Whose setting it is. Left out for Claude Code. */
    target: z.enum(OPTIONAL_TARGETS).optional(),
  });
export type StoppedSetting = z.infer<typeof stoppedSettingSchema>;

/** How people's settings compare with a revision that is not installed. It bears on no lock and no verdict. */
export const monitoringSchema = z.object({
  policy: policyRefSchema,
  stopped: z.array(stoppedSettingSchema),
  /** The extensions that it would newly confine or block. Left out by an agent that does not look for them. */
  extensions: z.array(extensionChangeSchema).optional(),
  /** The optional targets that were compared too. An agent that compares Claude Code alone leaves it out. */
  targets: z.array(z.enum(OPTIONAL_TARGETS)).optional(),
  /** How many accounts, files or entries could not be compared, or did not fit. */
  unjudged: counterSchema,
});
export type Monitoring = z.infer<typeof monitoringSchema>;

/** What every signed report says itself. It holds all that a publish or the passing of time changes. */
const headSchema = z.object({
  device: z.string(),
  /** Rises with every report, so that none counts twice. */
  counter: counterSchema,
  /** The counter of the report that the same agent made before. It shows a lost report, and a copied key. */
  previous: counterSchema.optional(),
  madeAt: timeSchema,
  scannedAt: timeSchema,
  /** The newest lease that the device accepted. */
  lease: heldLeaseSchema.nullable(),
  /** The revision that it enforces. This outlasts a lease that names none. */
  policy: policyRefSchema.nullable(),
  /** The SHA-256 of the installed managed file. */
  installedHash: digestSchema.nullable(),
  /** Set for as long as the server's last offer stands refused, or cannot be installed. */
  refusal: incidentSchema.nullable(),
  /** Since the previous report. */
  incidents: z.array(incidentSchema).max(100),
});

/**
 * The rest of a report, in parts that change at different times. A signed report either carries a part's fields, or
 * names a state by its hash: the JSON text of those fields.
 */
const PARTS = {
  locks: z.object({
    locks: reportedLocksSchema,
    /** The other tools that its policy targets. `locks` are Claude Code's. */
    runtimes: runtimesSchema.optional(),
    /** The document features that the agent has. */
    features: z.array(z.string().max(100)).max(100).default([]),
  }),
  findings: z.object({ findings: findingGroupsSchema }),
  survey: z.object({
    machine: machineSchema,
    marks: marksSchema.optional(),
    /** Null when no scan was made, or none finished. */
    survey: surveySchema.nullable().default(null),
  }),
  /** The latest run of the policy's probes on each runtime. Only those for `policy`'s digest count. */
  proofs: z.object({ proofs: runtimeProofsSchema.default([]) }),
  /** Present while its lease names a revision to monitor. */
  monitoring: z.object({ monitoring: monitoringSchema.optional() }),
};
export type PartName = keyof typeof PARTS;
export type Part<Name extends PartName> = z.infer<(typeof PARTS)[Name]>;
export const PART_NAMES = Object.keys(PARTS) as PartName[];

export type ReportHead = z.infer<typeof headSchema>;
export type Report = ReportHead &
  Part<'locks'> &
  Part<'findings'> &
  Part<'survey'> &
  Part<'proofs'> &
  Part<'monitoring'>;

/** SHA-256 in base64url, which is a third shorter than hex. */
export const stateHashSchema = z.string().regex(/^[\w-]{43}$/);
const namesSchema = z.object({ states: z.partialRecord(z.enum(PART_NAMES), stateHashSchema).default({}) });
export type StateNames = Partial<Record<PartName, string>>;

const signedSchema = headSchema.extend({
  ...namesSchema.shape,
  /** When each of the proofs ran. Proofs are repeated daily, so their state leaves that out. */
  ranAt: z.array(timeSchema).max(16).default([]),
  /** The payload as signed, for the parts that it carries. */
  payload: z.unknown(),
});
/** A report whose signature is checked, and whose parts are not read yet. */
export type SignedReport = Verified<z.infer<typeof signedSchema>>;
type PartSource = Pick<SignedReport, 'states' | 'payload'>;

/** Whether reports may be missing between the one that has `counter` and `report`. */
export function leavesGap(counter: number, { previous }: Pick<Report, 'previous'>): boolean {
  // An earlier counter is a gap too: the device lost its state, and with it whatever it had queued.
  return previous !== undefined && previous !== counter;
}

/** The part of a device's newest report that the server keeps at hand, for verdicts, lists and rollouts. */
export type Reported = Pick<Report, 'lease' | 'policy' | 'installedHash' | 'refusal' | 'locks' | 'features'> &
  Partial<Pick<Report, 'proofs' | 'runtimes'>> & {
    /** The server's finding, from when the report arrived. */
    wrongClock?: true;
    states?: StateNames;
  };

/** What `deviceState` takes from a device's newest report, if it has one. */
export function reportedFacts(reported: Reported | null): DeviceFacts {
  if (!reported) return { report: null };
  return {
    report: reported,
    proofFailed: failedProofs(reported).length > 0,
    doubts: reportDoubts(reported, reported.wrongClock === true),
    leaseExpiresAt: reported.lease ? Date.parse(reported.lease.expiresAt) : undefined,
  };
}

const REPORT = { name: 'report', typ: 'lockstep-report+jws', maxBytes: MAX_BYTES.report };
const TO_SIGN: DocumentKind<ReportHead> = { ...REPORT, schema: headSchema };
const TO_OPEN: DocumentKind<z.infer<typeof signedSchema>> = {
  ...REPORT,
  schema: z.preprocess((payload) => ({ ...(payload as object), payload }), signedSchema),
};

export type NewReport = Omit<Report, 'survey' | 'proofs' | 'features'> & Partial<Report>;

export interface PackedReport {
  signed: string;
  /** The text of each state that it names, by hash. */
  states: Map<string, string>;
}

/** Signs a small report that names its states. Whoever verifies it needs those too. */
export async function packReport(report: NewReport, deviceKey: Signer): Promise<PackedReport> {
  const { names, states } = statesOf(report);
  const head = Object.fromEntries(headSchema.keyof().options.map((field) => [field, report[field]]));
  const ranAt = names.proofs && report.proofs?.map((proof) => proof.ranAt);
  const payload = { ...(head as ReportHead), states: names, ranAt };
  return { signed: await signDocument(TO_SIGN, payload, deviceKey), states };
}

/** A report's states, and which of them each part is. A part with nothing in it has none. */
export function statesOf(
  report: Omit<NewReport, keyof ReportHead>,
): Pick<PackedReport, 'states'> & { names: StateNames } {
  const {
    locks,
    runtimes,
    features = [],
    findings,
    machine,
    marks,
    survey = null,
    proofs,
    monitoring,
  } = report;
  const parts: { [Name in PartName]: Part<Name> | undefined } = {
    locks: { locks, runtimes, features },
    findings: { findings },
    survey: { machine, marks, survey },
    proofs: proofs?.length ? { proofs: proofs.map((proof) => redated(proof, UNDATED)) } : undefined,
    monitoring: monitoring && { monitoring },
  };
  const names: StateNames = {};
  const states = new Map<string, string>();
  for (const name of PART_NAMES) {
    if (!parts[name]) continue;
    const text = JSON.stringify(parts[name]);
    states.set((names[name] = stateHash(text)), text);
  }
  return { names, states };
}

/** Signs a report that carries all its parts, for a sender that cannot be asked for a state later. */
export function signReport(report: NewReport, deviceKey: Signer): Promise<string> {
  const payload = { survey: null, proofs: [], features: [], ...report };
  return signDocument(TO_SIGN, payload, deviceKey);
}

/** A state has this in place of the time at which a proof ran. */
const UNDATED = new Date(0).toISOString();

function redated(proof: RuntimeProof, ranAt: string): RuntimeProof {
  const locks = mapLocks((name) => {
    const own = proof.locks[name];
    return own.provedAt === proof.ranAt ? { ...own, provedAt: ranAt } : own;
  });
  return { ...proof, ranAt, locks };
}

/** The proofs of a report's part, with the times that the report gives them. */
export function datedProofs({ ranAt }: { ranAt: string[] }, proofs: RuntimeProof[]): RuntimeProof[] {
  return proofs.map((proof, index) => (ranAt[index] ? redated(proof, ranAt[index]) : proof));
}

export function stateHash(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

/** The hashes in a report that was verified before, or is one's own. It checks no signature. */
export function statesNamedBy(signed: string): string[] {
  return Object.values(unverified(signed).states);
}

/** What a report that was verified before names and carries, for `States.partOf`. Damaged text has nothing. */
export function unverified(signed: string): PartSource {
  try {
    const payload = decodeJwt(signed);
    return { states: namesSchema.parse(payload).states, payload };
  } catch {
    return { states: {}, payload: {} };
  }
}

/** One device's states. It hashes each text itself, so none can stand in for another, and parses each once. */
export class States {
  private readonly texts = new Map<string, string>();
  private readonly parsed = new Map<string, Checked<unknown>>();

  constructor(texts: Iterable<string> = []) {
    for (const text of texts) this.add(text);
  }

  /** Returns its hash. */
  add(text: string): string {
    // As it is hashed and stored: UTF-8 has no half of a surrogate pair.
    const whole = Buffer.from(text).toString();
    const hash = stateHash(whole);
    this.texts.set(hash, whole);
    return hash;
  }

  textOf(hash: string): string | undefined {
    return this.texts.get(hash);
  }

  /** A part of a report: the state that it names, or else what it carries. Reports share the result. */
  partOf<Name extends PartName>(report: PartSource, name: Name): Checked<Part<Name>> {
    const hash = report.states[name];
    if (hash === undefined) return readPart(name, report.payload);
    const text = this.texts.get(hash);
    if (text === undefined) return refuse('malformed', `The report names a state that is missing (${hash}).`);
    const key = name + hash;
    if (!this.parsed.has(key)) this.parsed.set(key, readPart(name, parseState(text)));
    return this.parsed.get(key) as Checked<Part<Name>>;
  }
}

function parseState(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function readPart<Name extends PartName>(name: Name, fields: unknown): Checked<Part<Name>> {
  const part = PARTS[name].safeParse(fields, FIRST_FAULT);
  if (part.success) return accept(part.data as Part<Name>);
  const [issue] = part.error.issues;
  return refuse(
    'malformed',
    `The report is malformed at "${issue?.path.join('.') || name}": ${issue?.message}.`,
  );
}

/** The first half of `verifyReport`, for a reader that then fetches only the states that it needs. */
export function openReport(
  jws: string,
  device: { id: string; publicKey: PublicKey },
): Promise<Checked<SignedReport>> {
  return openFromDevice(TO_OPEN, jws, device);
}

export function headOf({
  states: _states,
  ranAt: _ranAt,
  payload: _payload,
  ...head
}: SignedReport): ReportHead {
  return head;
}

/** The whole report, from its signed text and the states that it names. The caller checks that the counter rose. */
export async function verifyReport(
  jws: string,
  device: { id: string; publicKey: PublicKey },
  states = new States(),
): Promise<Checked<Verified<Report>>> {
  const opened = await openReport(jws, device);
  return opened.ok ? withStates(opened.value, states) : opened;
}

/** The second half of `verifyReport`. */
export function withStates(signed: SignedReport, states: States): Checked<Verified<Report>> {
  const report = headOf(signed) as Verified<Report>;
  for (const name of PART_NAMES) {
    const part = states.partOf(signed, name);
    if (!part.ok) return part;
    Object.assign(report, part.value);
  }
  report.proofs = datedProofs(signed, report.proofs);
  return accept(report);
}
