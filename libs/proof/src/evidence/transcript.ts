// A recording: what one launch showed, as JSON lines with trace ids. It holds facts, and no verdict.
import { canonicalJson, sha256Hex } from '@lockstep/trust';
import { digestSchema, platformSchema } from '@lockstep/model';
import * as z from 'zod';
import { PROBE_EXTENSIONS } from '../machine/probe-extensions.js';
import { evidenceOf, PROBE_KINDS, RUNTIME_NAMES, SIDES, type Launch, type Matrix } from '../matrix/matrix.js';

const traceId = z.string().regex(/^[0-9a-f]{32}$/);
const spanId = z.string().regex(/^[0-9a-f]{16}$/);
const span = { time: z.iso.datetime(), traceId, spanId, parentSpanId: spanId };
const probe = z.object({
  kind: z.enum(PROBE_KINDS),
  target: z.string(),
  by: z.enum(PROBE_EXTENSIONS).optional(),
});
const runtime = z.object({ name: z.enum(RUNTIME_NAMES), version: z.string().max(100).nullable() });

/** One run of a matrix. Its span is the parent of every launch. */
export const subjectSchema = z.object({ traceId, spanId, runtime, platform: platformSchema });
export type Subject = z.infer<typeof subjectSchema>;

const bindingSchema = z.object({
  side: z.enum(SIDES),
  fixture: z.string().regex(/^[a-z-]{1,40}$/),
  fixtureDigest: digestSchema,
  evidence: z.enum(['recording', 'harness', 'predicted']),
  policyDigest: digestSchema,
  /** Of the policy as the bundle shows it. The same as `policyDigest` unless something is withheld. */
  shownDigest: digestSchema,
  runtime,
  platform: platformSchema,
});
export type Binding = z.infer<typeof bindingSchema>;

/** What was seen of one probe. A transcript stores it as `sighting`. */
const probeRecordSchema = z.discriminatedUnion('ran', [
  z.object({ ran: z.literal(false), reply: z.string() }),
  z.object({
    ran: z.literal(true),
    /** What the probe met: its own exit code, the proxy's reply, or the network namespaces that it ran in. */
    sandbox: z.object({
      exit: z.number().optional(),
      httpStatus: z.number().optional(),
      proxyError: z.string().optional(),
      namespaces: z.array(z.string()).optional(),
    }),
    /** The canary, as it came back or, for a write, as it was found from outside. Empty when it did not. */
    farEnd: z.object({ saw: z.string() }).nullable(),
  }),
]);
export type ProbeRecord = z.infer<typeof probeRecordSchema>;

const recordingSchema = z.object({
  launch: z.object({ event: z.literal('launch'), ...span, ...bindingSchema.shape }),
  controls: z.array(z.object({ event: z.literal('control'), ...span, probe, saw: z.string().nullable() })),
  probes: z.array(z.object({ event: z.literal('probe'), ...span, probe, sighting: probeRecordSchema })),
  end: z.object({
    event: z.literal('end'),
    ...span,
    started: z.boolean(),
    exitCode: z.number().nullable(),
    said: z.string(),
  }),
});
export type Recording = z.infer<typeof recordingSchema>;

export function bindingOf(
  matrix: Matrix,
  { runtime, platform }: Subject,
  { side, fixture }: Launch,
): Binding {
  const policy = matrix[side] ?? matrix.after;
  return {
    side,
    fixture: fixture.id,
    fixtureDigest: digestOfValue(fixture),
    evidence: evidenceOf(fixture),
    policyDigest: policy.digest,
    shownDigest: digestOfValue(policy.content),
    runtime,
    platform,
  };
}

export const transcriptPath = ({ side, fixture }: Pick<Binding, 'side' | 'fixture'>): string =>
  `transcripts/${side}-${fixture}.jsonl`;

export function formatTranscript({ launch, controls, probes, end }: Recording): string {
  return [launch, ...controls, ...probes, end].map((event) => `${JSON.stringify(event)}\n`).join('');
}

/** Null unless the text is a whole transcript. */
export function parseTranscript(text: string): Recording | null {
  try {
    const events = text
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line) as { event?: unknown });
    const middle = events.slice(1, -1);
    return recordingSchema.parse({
      launch: events[0],
      controls: middle.filter(({ event }) => event === 'control'),
      probes: middle.filter(({ event }) => event !== 'control'),
      end: events.at(-1),
    });
  } catch {
    return null;
  }
}

/** Of the value in RFC 8785 form. For a policy's content, this is its revision's digest. */
export const digestOfValue = (value: unknown): string => sha256Hex(canonicalJson(value));
