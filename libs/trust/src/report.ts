// A report is a device's signed account of what it installed and what its scan found.
import {
  digestSchema,
  extensionChangeSchema,
  findingSchema,
  policyRefSchema,
  reportDoubts,
  reportedLocksSchema,
  OPTIONAL_TARGETS,
  runtimesSchema,
  surveySchema,
  type DeviceFacts,
} from '@lockstep/model';
import * as z from 'zod';
import {
  counterSchema,
  openFromDevice,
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
import { failedProofs, runtimeProofsSchema } from './runtime-proof.js';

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

export const reportSchema = z.object({
  device: z.string(),
  /** Rises with every report, so that none counts twice. */
  counter: counterSchema,
  /** The counter of the report that the same state made before. It shows a lost report, and a copied key. */
  previous: counterSchema.optional(),
  madeAt: timeSchema,
  scannedAt: timeSchema,
  machine: machineSchema,
  marks: marksSchema.optional(),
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
  locks: reportedLocksSchema,
  /** The other tools that its policy targets. `locks` are Claude Code's. */
  runtimes: runtimesSchema.optional(),
  findings: z.array(findingSchema),
  /** Null when no scan was made, or none finished. */
  survey: surveySchema.nullable().default(null),
  /** Present while its lease names a revision to monitor. */
  monitoring: monitoringSchema.optional(),
  /** The latest run of the policy's probes on each runtime. Only those for `policy`'s digest count. */
  proofs: runtimeProofsSchema.default([]),
  /** The document features that the agent has. */
  features: z.array(z.string().max(100)).max(100).default([]),
});
export type Report = z.infer<typeof reportSchema>;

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

const REPORT: DocumentKind<Report> = {
  name: 'report',
  typ: 'lockstep-report+jws',
  maxBytes: MAX_BYTES.report,
  schema: reportSchema,
};

export function signReport(
  report: Omit<Report, 'survey' | 'proofs' | 'features'> & Partial<Report>,
  deviceKey: Signer,
): Promise<string> {
  return signDocument(REPORT, { survey: null, proofs: [], features: [], ...report }, deviceKey);
}

/** The caller still has to check that the counter rose. */
export function verifyReport(
  jws: string,
  device: { id: string; publicKey: PublicKey },
): Promise<Checked<Verified<Report>>> {
  return openFromDevice(REPORT, jws, device);
}
